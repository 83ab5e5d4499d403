import pLimit from 'p-limit';
import { MUTE_MS, postEvent } from '../../kubernetes/events.js';
import { measure } from '../../metrics.js';
import { digest } from '../../model/digest.js';
import { messageOf } from '../../model/errors.js';
import type { Notice } from '../../model/notice.js';
import type { ClusterContext } from './context.js';
import { record } from './history.js';

const POSTS_AT_ONCE = 8;

/** Puts notices in the cluster's events, the log and the history. Failing to tell never stops the work itself. */
export async function announce(context: ClusterContext, notices: readonly Notice[]): Promise<void> {
  const period = Math.floor(context.nowMs() / MUTE_MS);
  const areNew = await pLimit(POSTS_AT_ONCE).map(notices, (notice) => post(context, notice));
  const decisions = notices
    .filter((_, index) => areNew[index])
    .map((notice) => {
      const { kind, name, namespace } = notice.object;
      // The key mutes repeats when the API server, which does so otherwise, takes no events.
      return { ...notice, object: { kind, name, namespace }, key: digest([notice, period]) };
    });
  await record(context, decisions);
}

/** Says whether the notice is new, or may be. */
async function post(context: ClusterContext, notice: Notice): Promise<boolean> {
  const { kubernetes, log } = context;
  const { type, object, reason, message } = notice;
  const line = `${reason} ${object.kind} ${[object.namespace, object.name].filter(Boolean).join('/')}: ${message}`;
  try {
    if (!(await postEvent(kubernetes, notice, context.nowMs()))) return false;
    log[type === 'Warning' ? 'warn' : 'info'](line);
    measure(context, 'joiner_decisions_total', 1, { type, reason });
  } catch (error) {
    log.warn(`${line} (no event was recorded: ${messageOf(error)})`);
  }
  return true;
}
