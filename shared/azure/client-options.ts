import type { ContainerServiceClientOptionalParams } from '@azure/arm-containerservice';
import type { PipelinePolicy } from '@azure/core-rest-pipeline';
import type { Ports } from '../ports.js';

const REQUEST_TIMEOUT_MS = 30_000;

/** Time limits for a request. The SDK's `timeout` ends when the headers arrive, so a signal guards the body. */
export function timeLimits(timeoutMs = REQUEST_TIMEOUT_MS): { timeout: number; abortSignal: AbortSignal } {
  return { timeout: timeoutMs, abortSignal: AbortSignal.timeout(4 * timeoutMs) };
}

const timeout: PipelinePolicy = {
  name: 'timeout',
  sendRequest: (request, next) => next(Object.assign(request, timeLimits())),
};

type ArmClientOptions = Required<
  Pick<ContainerServiceClientOptionalParams, 'endpoint' | 'httpClient' | 'retryOptions' | 'additionalPolicies'>
>;

export function armClientOptions(ports: Pick<Ports, 'transport'>, endpoint: string): ArmClientOptions {
  return {
    endpoint,
    httpClient: ports.transport,
    // The SDK would repeat a PUT and sleep inside the activity. Workflows retry on durable timers instead.
    retryOptions: { maxRetries: 0 },
    additionalPolicies: [{ policy: timeout, position: 'perCall' }],
  };
}
