import type { DurableClient, DurableOrchestrationStatus } from 'durable-functions';
import { messageOf } from '../shared/model/errors.js';

export async function findInstance(client: DurableClient, id: string): Promise<DurableOrchestrationStatus | undefined> {
  try {
    return await client.getStatus(id);
  } catch (error) {
    // The client reports an unknown id only in its message.
    if (messageOf(error).includes('HTTP 404')) return undefined;
    throw error;
  }
}
