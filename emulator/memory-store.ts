import type { Store, Stored } from '../shared/ports.js';

export class MemoryStore implements Store {
  private readonly documents = new Map<string, Stored>();
  private writes = 0;
  private isDown = false;

  /** Every call fails until the function that it answers with is called. */
  takeDown(): () => void {
    this.isDown = true;
    return () => {
      this.isDown = false;
    };
  }

  /** Reads past an outage, for whoever watches from outside. */
  peek(key: string): string | undefined {
    return this.documents.get(key)?.text;
  }

  async read(key: string): Promise<Stored | undefined> {
    return this.reach().get(key);
  }

  async swap(key: string, text: string, etag: string | undefined): Promise<boolean> {
    if (this.reach().get(key)?.etag !== etag) return false;
    await this.overwrite(key, text);
    return true;
  }

  async overwrite(key: string, text: string): Promise<void> {
    this.reach().set(key, { text, etag: `"${++this.writes}"` });
  }

  async delete(key: string): Promise<void> {
    this.reach().delete(key);
  }

  private reach(): Map<string, Stored> {
    if (this.isDown) throw new Error('Storage is unavailable');
    return this.documents;
  }
}
