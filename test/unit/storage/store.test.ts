import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import type { AddressInfo } from 'node:net';
import { ContainerClient } from '@azure/storage-blob';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { type Azurite, startAzurite } from '../../../emulator/azurite.js';
import { MemoryStore } from '../../../emulator/memory-store.js';
import type { Store } from '../../../shared/ports.js';
import { BlobStore } from '../../../shared/storage/blob-store.js';

let azurite: Azurite;
let containers = 0;

beforeAll(async () => {
  azurite = (await startAzurite())!;
}, 70_000);
afterAll(() => azurite.stop());

describe.each<[string, () => Store]>([
  ['the memory store', () => new MemoryStore()],
  ['the blob store', () => new BlobStore(new ContainerClient(azurite.connectionString, `store-${containers++}`))],
])('%s', (_name, aStore) => {
  it('reads and deletes what was never written without complaint', async () => {
    const store = aStore();
    expect(await store.read('a')).toBeUndefined();
    await store.delete('a');
    await store.overwrite('b', 'text');
    expect(await store.read('a')).toBeUndefined();
    await store.delete('a');
  });

  it.each(['', '{"zone":"España ☁"}'])('returns %j under a nested key', async (text) => {
    const store = aStore();
    await store.overwrite('ledgers/my cluster.json', text);
    expect((await store.read('ledgers/my cluster.json'))?.text).toBe(text);
  });

  it('creates a document only once', async () => {
    const store = aStore();
    expect(await store.swap('a', 'first', undefined)).toBe(true);
    expect(await store.swap('a', 'second', undefined)).toBe(false);
    expect((await store.read('a'))?.text).toBe('first');
  });

  it('refuses an ETag from before a write, even one of the same text', async () => {
    const store = aStore();
    await store.overwrite('a', 'same');
    const { etag } = (await store.read('a'))!;
    expect(await store.swap('a', 'same', etag)).toBe(true);
    expect(await store.swap('a', 'late', etag)).toBe(false);
    expect((await store.read('a'))?.text).toBe('same');
  });

  it('does not bring a deleted document back through its old ETag', async () => {
    const store = aStore();
    await store.overwrite('a', 'text');
    const { etag } = (await store.read('a'))!;
    await store.delete('a');
    expect(await store.swap('a', 'again', etag)).toBe(false);
    expect(await store.read('a')).toBeUndefined();
  });

  it('lets one of ten racing writers win, to create and then to update', async () => {
    const store = aStore();
    for (const round of ['create', 'update']) {
      const etag = (await store.read('a'))?.etag;
      const won = await Promise.all(Array.from({ length: 10 }, (_, n) => store.swap('a', `${round} ${n}`, etag)));
      expect(won.filter(Boolean)).toHaveLength(1);
      expect((await store.read('a'))?.text).toBe(`${round} ${won.indexOf(true)}`);
    }
  });
});

it('does not mistake a refused credential for an absent document or a lost race', async () => {
  const wrongKey = azurite.connectionString.replace(/AccountKey=[^;]+/, 'AccountKey=d3Jvbmc=');
  const store = new BlobStore(new ContainerClient(wrongKey, 'refused'));
  await expect(store.read('a')).rejects.toMatchObject({ statusCode: 403 });
  await expect(store.swap('a', 'text', undefined)).rejects.toMatchObject({ statusCode: 403 });
});

it('knows that a swap went through when only its reply was lost, and the SDK has sent it again', async () => {
  const [origin] = /http:\/\/[\d.]+:\d+/.exec(azurite.connectionString)!;
  let dropsReply = false;
  const proxy = createServer((request, response) => {
    const { url, method, headers } = request;
    const onward = forward(origin + url, { method, headers }, (reply) => {
      if (dropsReply) request.socket.destroy();
      else reply.pipe(response.writeHead(reply.statusCode!, reply.headers));
      dropsReply = false;
    });
    request.pipe(onward);
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  const proxied = azurite.connectionString.replace(origin, `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  const store = new BlobStore(new ContainerClient(proxied, 'lossy', { retryOptions: { retryDelayInMs: 1 } }));
  try {
    await store.overwrite('a', 'first');
    const { etag } = (await store.read('a'))!;
    dropsReply = true;
    expect(await store.swap('a', 'second', etag)).toBe(true);
    expect(await store.swap('a', 'second', etag)).toBe(false);
  } finally {
    proxy.close().closeAllConnections();
  }
});
