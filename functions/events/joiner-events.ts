import { z } from 'zod';
import { answerNotice } from '../../shared/disruption/io/spot-notices.js';
import { IMAGE_RELEASED } from '../../shared/images/io/releases.js';
import { watchImages } from '../../shared/images/io/watch.js';
import { warnIn } from '../../shared/model/errors.js';
import { SPOT_NOTICE_MS } from '../../shared/state/interruptions.js';
import { enqueue, wake } from '../../shared/work.js';
import { type Handler, inCluster, withData } from './handler.js';

const notice = z.object({
  node: z.string().regex(/^[a-z0-9][a-z0-9.-]{0,252}$/, "expected a Node's name"),
  notBefore: z
    .string()
    // Without a zone the time would be the host's local one.
    .regex(/(Z|GMT|UTC|[+-]\d\d:?\d\d)$/, 'expected a time with its zone, such as 2026-08-01T05:41:02Z')
    .transform(Date.parse)
    .pipe(z.number({ error: 'expected an ISO 8601 or RFC 1123 time' }))
    .nullish(),
});

export const JOINER_EVENTS: Readonly<Record<string, Handler>> = {
  'Joiner.Scale.Requested': inCluster(({ ports, settings }) =>
    enqueue(ports, { cluster: settings.name, type: 'provision' }),
  ),
  'Joiner.Node.Changed': inCluster((context) => wake(context, 'housekeep')),
  // Only AKS's word counts for what is released, so the event's data is not read.
  [IMAGE_RELEASED]: inCluster(async (context) => {
    await watchImages(context).catch(warnIn(context.log));
    await wake(context, 'consolidate');
  }),
  'Joiner.Spot.EvictionNoticed': withData(
    notice,
    inCluster((context, { atMs, data }) =>
      answerNotice(context, data.node, { noticedAtMs: atMs, deadlineMs: data.notBefore ?? atMs + SPOT_NOTICE_MS }),
    ),
  ),
};
