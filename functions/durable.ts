import { isRestError } from '@azure/core-rest-pipeline';
import type { InvocationContext } from '@azure/functions';
import type { DurableClient, DurableOrchestrationStatus } from 'durable-functions';
import * as df from 'durable-functions';
import { Flow, type Steps } from '../orchestrations/flow.js';
import { ACTIVITIES, ORCHESTRATORS } from '../orchestrations/registry.js';
import { type Activity, type Call, type Progress, RETRY_MS } from '../orchestrations/step.js';
import { type Poll, poll } from '../orchestrations/steps/poll/orchestrator.js';
import { measure } from '../shared/metrics.js';
import { messageOf } from '../shared/model/errors.js';
import { SECOND_MS } from '../shared/model/time.js';
import type { Service } from './service.js';

/** Jitter for throttled steps. Retried together, they would share each refill of Azure's bucket, and all fail again. */
const THROTTLE_SPREAD_SECONDS = 20;

export function registerDurable(service: Service): void {
  for (const [name, orchestrator] of Object.entries(ORCHESTRATORS)) {
    const steps = orchestrator as (flow: Flow, input: object) => Steps<unknown>;
    df.app.orchestration(name, function* (invocation) {
      const { df: durable } = invocation;
      const input = durable.getInput<{ cluster: string }>();
      try {
        return yield* steps(new Flow(durable, input.cluster), input);
      } catch (error) {
        // The instance ends here, so this is never replayed.
        const context = service.cluster(input.cluster, invocation, workflowOf(durable.instanceId));
        context?.log.warn(`Workflow ${durable.instanceId} failed: ${messageOf(error)}`);
        if (context) measure(context, 'joiner_workflows_failed_total', 1, { type: name });
        throw error;
      }
    });
  }
  df.app.orchestration('poll', function* ({ df: durable }) {
    return yield* poll(durable, durable.getInput<Poll>());
  });
  for (const [name, activity] of Object.entries(ACTIVITIES)) {
    df.app.activity(name, {
      handler: (input: Call, invocation: InvocationContext) =>
        attempt(service, activity as Activity<object, unknown>, input, invocation),
    });
  }
}

/** The id that the admin API knows, without what a child or a revival adds to it. */
function workflowOf(instanceId: string): string {
  return instanceId.replace(/(_[0-9a-z]+)?(\.\d+)*$/, '');
}

/** Turns a fault into a wait, so that the retry happens on a durable timer and honours Azure's `Retry-After`. */
async function attempt(
  service: Service,
  activity: Activity<object, unknown>,
  input: Call,
  invocation: InvocationContext,
): Promise<Progress<unknown>> {
  const context = service.cluster(input.cluster, invocation, workflowOf(input.workflow));
  if (!context) return { kind: 'Wait', waitMs: RETRY_MS, error: `JOINER_CLUSTERS no longer has ${input.cluster}` };
  try {
    return await activity(context, input);
  } catch (error) {
    const retryAfterSeconds = isRestError(error) ? Number(error.response?.headers.get('retry-after')) : 0;
    const isThrottled = isRestError(error) && error.statusCode === 429;
    const spreadSeconds = isThrottled ? Math.floor(context.ports.random() * THROTTLE_SPREAD_SECONDS) : 0;
    const waitMs = Math.max(RETRY_MS, (retryAfterSeconds || 0) * SECOND_MS) + spreadSeconds * SECOND_MS;
    context.log.warn(`${invocation.functionName} will be tried again in ${waitMs / SECOND_MS} s: ${messageOf(error)}`);
    return { kind: 'Wait', waitMs, error: messageOf(error) };
  }
}

export async function findInstance(client: DurableClient, id: string): Promise<DurableOrchestrationStatus | undefined> {
  try {
    return await client.getStatus(id);
  } catch (error) {
    // The client reports an unknown id only in its message.
    if (messageOf(error).includes('HTTP 404')) return undefined;
    throw error;
  }
}
