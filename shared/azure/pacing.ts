import { isRestError, type PipelinePolicy, RestError } from '@azure/core-rest-pipeline';
import pLimit from 'p-limit';
import { memo } from '../model/collections.js';
import type { Ports, Stored } from '../ports.js';
import { SwappedDocument } from '../storage/document.js';
import { type Budget, budgetSchema, isTooLate, type RequestKind, requestKindOf, takeToken } from './request-budget.js';

const BUDGET_SPENT = 'RequestBudgetSpent';

/** Whether a request was refused for lack of budget, in which case it was never sent. */
export function isOverBudget(error: unknown): boolean {
  return isRestError(error) && error.code === BUDGET_SPENT;
}

/** Keeps requests within Azure's budgets. The count is in the store, since the app's instances share them too. */
export class Pacing {
  private readonly budgets = new Map<string, StoredBudget>();

  constructor(private readonly ports: Pick<Ports, 'store' | 'clock' | 'random'>) {}

  policy(subscriptionId: string, readRegion: () => Promise<string>): PipelinePolicy {
    const askToken = async (requestKind: RequestKind): Promise<number | undefined> => {
      const key = `budgets/${subscriptionId.toLowerCase()}/${await readRegion()}.json`;
      return memo(this.budgets, key, () => new StoredBudget(this.ports, key)).take(requestKind);
    };
    return {
      name: 'pacing',
      sendRequest: async (request, next) => {
        const requestKind = requestKindOf(request.method, new URL(request.url));
        if (!requestKind) return next(request);
        const { clock } = this.ports;
        const askedAtMs = clock.nowMs();
        // When the count cannot be kept, Azure's own throttling must do.
        const waitMs = await askToken(requestKind).catch(() => 0);
        if (waitMs === undefined || isTooLate(requestKind, clock.nowMs() + waitMs - askedAtMs)) {
          const message = "The subscription's budget of requests to AKS is spent for the moment";
          throw new RestError(message, { code: BUDGET_SPENT, statusCode: 429 });
        }
        if (waitMs > 0) await clock.sleep(waitMs);
        return next(request);
      },
    };
  }
}

class StoredBudget extends SwappedDocument<Budget> {
  /** Serialises updates, so that an instance never conflicts with itself. */
  private readonly queue = pLimit(1);

  take(requestKind: RequestKind): Promise<number | undefined> {
    return this.queue(() => this.change((budget) => takeToken(budget, requestKind, this.ports.clock.nowMs())));
  }

  protected parse(stored: Stored | undefined): Budget {
    return budgetSchema.parse(stored ? JSON.parse(stored.text) : { formatVersion: 1 });
  }
}
