// Sets a shard's service_timeout, then prints each new primary.
"use strict";

const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const { promisify } = require("node:util");
const grpc = require("@grpc/grpc-js");
const loader = require("@grpc/proto-loader");

const definition = loader.loadSync(["hearsay/v1/config.proto", "hearsay/v1/election.proto"], {
  includeDirs: [process.env.HEARSAY_PROTO ?? path.join(__dirname, "../../../proto")],
  longs: String,
  defaults: true,
});
const { ConfigService, ElectionService } = grpc.loadPackageDefinition(definition).hearsay.v1;

async function setServiceTimeout(address, name, timeoutMs) {
  const client = new ConfigService(address, grpc.credentials.createInsecure());
  const call = (method, request) => promisify(client[method]).call(client, request, { deadline: Date.now() + 10000 });
  for (;;) {
    const { config, version } = await call("getConfig", {});
    for (const shard of config.shards) {
      if (shard.name === name) shard.serviceTimeoutMs = timeoutMs;
    }
    try {
      return (await call("applyConfig", { config, baseVersion: version })).version;
    } catch (error) {
      // ABORTED: another change came first, so start again from that one.
      if (error.code !== grpc.status.ABORTED) throw error;
      await sleep(100);
    }
  }
}

async function watch(address, name) {
  const client = new ElectionService(address, grpc.credentials.createInsecure());
  let epoch = 0n;
  for await (const news of client.watchShards({ shards: [name] })) {
    for (const shard of news.shards) {
      if (shard.primary && BigInt(shard.epoch) > epoch) {
        epoch = BigInt(shard.epoch);
        console.log(`epoch ${epoch}: primary ${shard.primary} at ${shard.primaryAddress}`);
      }
    }
  }
}

async function main(address, shard, timeoutMs) {
  if (!timeoutMs) throw new Error("Usage: watch.js ADDRESS SHARD SERVICE_TIMEOUT_MS");
  console.log(`configuration version ${await setServiceTimeout(address, shard, Number(timeoutMs))}`);
  await watch(address, shard);
}

main(...process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exit(1);
});
