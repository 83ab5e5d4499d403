import { randomUUID } from 'node:crypto';
import { text as readText } from 'node:stream/consumers';
import { type BlockBlobUploadOptions, type ContainerClient, RestError } from '@azure/storage-blob';
import type { Store, Stored } from '../ports.js';

const CALL_TIMEOUT_MS = 60_000;
const ABSENT = ['BlobNotFound', 'ContainerNotFound'];
const LOST_RACE = ['ConditionNotMet', 'BlobAlreadyExists', 'BlobNotFound'];

/** One block blob per document. The container is created by the first write that misses it. */
export class BlobStore implements Store {
  constructor(private readonly container: ContainerClient) {}

  async read(key: string): Promise<Stored | undefined> {
    try {
      const { readableStreamBody, etag } = await this.container.getBlobClient(key).download(0, undefined, timeLimit());
      if (!readableStreamBody || !etag) throw new Error(`Blob ${key} came without a body or an ETag`);
      return { text: await readText(readableStreamBody), etag };
    } catch (error) {
      if (hasCode(error, ABSENT)) return undefined;
      throw error;
    }
  }

  async swap(key: string, text: string, etag: string | undefined): Promise<boolean> {
    const conditions = etag === undefined ? { ifNoneMatch: '*' } : { ifMatch: etag };
    const swap = randomUUID();
    try {
      await this.write(key, text, { conditions, metadata: { swap } });
      return true;
    } catch (error) {
      if (!hasCode(error, LOST_RACE)) throw error;
      // The SDK repeats a write whose reply was lost, and the repeat loses the race to the original.
      return (await this.lastSwapOf(key)) === swap;
    }
  }

  async overwrite(key: string, text: string): Promise<void> {
    await this.write(key, text, {});
  }

  async delete(key: string): Promise<void> {
    try {
      await this.container.deleteBlob(key, timeLimit());
    } catch (error) {
      if (!hasCode(error, ABSENT)) throw error;
    }
  }

  private async lastSwapOf(key: string): Promise<string | undefined> {
    try {
      return (await this.container.getBlobClient(key).getProperties(timeLimit())).metadata?.swap;
    } catch (error) {
      if (error instanceof RestError && error.statusCode === 404) return undefined;
      throw error;
    }
  }

  private async write(key: string, text: string, options: BlockBlobUploadOptions): Promise<void> {
    const body = Buffer.from(text);
    const upload = (): Promise<unknown> =>
      this.container.getBlockBlobClient(key).upload(body, body.length, { ...options, ...timeLimit() });
    try {
      await upload();
    } catch (error) {
      if (!hasCode(error, ['ContainerNotFound'])) throw error;
      await this.container.createIfNotExists(timeLimit());
      await upload();
    }
  }
}

/** A time limit, which the SDK lacks. Without one, a silent connection would hold a function until the host restarts its worker. */
function timeLimit(): { abortSignal: AbortSignal } {
  return { abortSignal: AbortSignal.timeout(CALL_TIMEOUT_MS) };
}

function hasCode(error: unknown, codes: readonly string[]): boolean {
  return error instanceof RestError && codes.includes(error.code ?? '');
}
