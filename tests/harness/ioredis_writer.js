// Writes through an unmodified ioredis in Sentinel mode, and prints "VALUE ADDRESS SENT ACKNOWLEDGED" for each
// write, with times in seconds of the monotonic clock. The argument is JSON: options for ioredis, where
// `retryMs` stands for a retryStrategy that returns it.
const Redis = require("ioredis");

const INTERVAL_MS = 5;
const { retryMs, ...options } = JSON.parse(process.argv[2]);
const redis = new Redis(retryMs ? { ...options, retryStrategy: () => retryMs } : options);
const now = () => Number(process.hrtime.bigint()) / 1e9;
let server;

redis.on("error", () => {});
redis.on("connect", () => (server = `${redis.stream.remoteAddress}:${redis.stream.remotePort}`));

async function write(serial) {
  const value = `ioredis-${process.pid}-${serial}`;
  const sent = now();
  await redis.sadd("writes", value).then(
    () => console.log(value, server, sent, now()),
    () => {},
  );
  setTimeout(write, INTERVAL_MS, serial + 1);
}

write(0);
