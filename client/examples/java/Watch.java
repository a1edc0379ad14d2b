import hearsay.v1.ApplyConfigRequest;
import hearsay.v1.ClusterConfig;
import hearsay.v1.ConfigServiceGrpc;
import hearsay.v1.ElectionServiceGrpc;
import hearsay.v1.GetConfigRequest;
import hearsay.v1.Shard;
import hearsay.v1.ShardConfig;
import hearsay.v1.WatchShardsRequest;
import io.grpc.Channel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.NettyChannelBuilder;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.concurrent.TimeUnit;

/** Sets a shard's service_timeout, then prints each new primary. */
public final class Watch {
  static long setServiceTimeout(Channel channel, String name, int timeoutMs) throws InterruptedException {
    var stub = ConfigServiceGrpc.newBlockingStub(channel).withDeadlineAfter(30, TimeUnit.SECONDS);
    while (true) {
      var current = stub.getConfig(GetConfigRequest.getDefaultInstance());
      ClusterConfig.Builder config = current.getConfig().toBuilder();
      for (ShardConfig.Builder shard : config.getShardsBuilderList()) {
        if (shard.getName().equals(name)) {
          shard.setServiceTimeoutMs(timeoutMs);
        }
      }
      var request = ApplyConfigRequest.newBuilder().setConfig(config).setBaseVersion(current.getVersion());
      try {
        return stub.applyConfig(request.build()).getVersion();
      } catch (StatusRuntimeException error) {
        // ABORTED: another change came first, so start again from that one.
        if (error.getStatus().getCode() != Status.Code.ABORTED) {
          throw error;
        }
        Thread.sleep(100);
      }
    }
  }

  static void watch(Channel channel, String name) {
    var request = WatchShardsRequest.newBuilder().addShards(name).build();
    var stream = ElectionServiceGrpc.newBlockingStub(channel).watchShards(request);
    long epoch = 0;
    while (stream.hasNext()) {
      for (Shard shard : stream.next().getShardsList()) {
        if (!shard.getPrimary().isEmpty() && shard.getEpoch() > epoch) {
          epoch = shard.getEpoch();
          System.out.printf("epoch %d: primary %s at %s%n", epoch, shard.getPrimary(), shard.getPrimaryAddress());
        }
      }
    }
  }

  public static void main(String[] args) throws InterruptedException {
    if (args.length != 3) {
      System.err.println("Usage: Watch ADDRESS SHARD SERVICE_TIMEOUT_MS");
      System.exit(2);
    }
    URI member = URI.create("//" + args[0]);
    Channel channel =
        NettyChannelBuilder.forAddress(new InetSocketAddress(member.getHost(), member.getPort())).usePlaintext().build();
    System.out.println("configuration version " + setServiceTimeout(channel, args[1], Integer.parseInt(args[2])));
    watch(channel, args[1]);
  }
}
