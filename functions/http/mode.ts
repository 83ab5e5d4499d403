import type { HttpResponseInit } from '@azure/functions';
import { messageOf } from '../../shared/model/errors.js';
import type { Mode } from '../../shared/model/node-pool.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { setMode } from '../../shared/state/io/gate.js';
import { noteChange } from './history.js';
import type { Call } from './route.js';

/** Touches only storage, so that it works on the day when a cluster does not answer. */
export async function putMode(
  clusters: readonly ClusterContext[],
  call: Call<unknown, { readonly mode: Mode }>,
): Promise<HttpResponseInit> {
  const { mode } = call.body;
  const outcomes = await Promise.all(
    clusters.map(async (context) => {
      try {
        await setMode(context, mode, call.requestedBy);
      } catch (error) {
        return [`${context.settings.name} (${messageOf(error)})`];
      }
      await noteChange(context, call, { reason: 'ModeSet', message: `The mode was set to ${mode}` });
      return [];
    }),
  );
  const failed = outcomes.flat();
  if (failed.length > 0) {
    const others = failed.length < clusters.length ? ` The other clusters are set to ${mode}.` : '';
    throw new Error(`The mode could not be stored for ${failed.join(', ')}.${others}`);
  }
  return { jsonBody: { mode, clusters: clusters.map(({ settings }) => settings.name) } };
}
