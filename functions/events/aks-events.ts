import { z } from 'zod';
import { tellCluster } from '../../shared/images/io/releases.js';
import { messageOf } from '../../shared/model/errors.js';
import type { Notice } from '../../shared/model/notice.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { enqueueFor, IMAGE_WATCH, wake } from '../../shared/work.js';
import { type Handler, withData } from './handler.js';

const word = z.string().regex(/^[\w.-]{1,63}$/, 'expected a name or a version');
const offer = z.object({ latestSupportedKubernetesVersion: word });
const support = z.object({ kubernetesVersion: word });
const rolling = z.object({ nodePoolName: word });

const UPGRADE = "Upgrade the control plane, and Joiner's nodes follow";

type News = Pick<Notice, 'type' | 'message'>;

export const AKS_EVENTS: Readonly<Record<string, Handler>> = Object.fromEntries([
  aksEvent('NewKubernetesVersionAvailable', offer, (data) => ({
    type: 'Normal',
    message: `AKS offers Kubernetes ${data.latestSupportedKubernetesVersion}. ${UPGRADE}`,
  })),
  aksEvent('ClusterSupportEnding', support, (data) => ({
    type: 'Warning',
    message: `AKS will soon end its support for Kubernetes ${data.kubernetesVersion}. ${UPGRADE}`,
  })),
  aksEvent('ClusterSupportEnded', support, (data) => ({
    type: 'Warning',
    message: `AKS no longer supports Kubernetes ${data.kubernetesVersion}, and may refuse new agent pools. ${UPGRADE}`,
  })),
  aksEvent(
    'NodePoolRollingStarted',
    rolling,
    (data) => ({
      type: 'Normal',
      message: `AKS is replacing the nodes of agent pool ${data.nodePoolName}. Voluntary work waits`,
    }),
    (context) => wake(context, 'housekeep'),
  ),
  aksEvent(
    'NodePoolRollingSucceeded',
    rolling,
    (data) => ({ type: 'Normal', message: `AKS has replaced the nodes of agent pool ${data.nodePoolName}` }),
    resume,
  ),
  aksEvent(
    'NodePoolRollingFailed',
    rolling,
    (data) => ({ type: 'Warning', message: `AKS failed to replace the nodes of agent pool ${data.nodePoolName}` }),
    resume,
  ),
]);

/** The pool has a new image or version, and the work that waited for it can go on. */
async function resume(context: ClusterContext): Promise<void> {
  await enqueueFor(context, IMAGE_WATCH);
  await Promise.all([wake(context, 'housekeep'), wake(context, 'consolidate')]);
}

/** Handles an event whose source is a cluster. Failing to record it is only logged, so as not to hold up other events. */
function aksEvent<Data>(
  name: string,
  schema: z.ZodType<Data>,
  newsOf: (data: Data) => News,
  act?: (context: ClusterContext) => Promise<void>,
): [string, Handler] {
  const handler = withData(schema, async ({ source = '', data }, service, invocation) => {
    const context = service
      .everyCluster(invocation)
      .find(({ settings }) => settings.resourceId.toLowerCase() === source.toLowerCase());
    if (!context)
      return invocation.info(`Ignored ${name} of ${JSON.stringify(source)}, which is not in JOINER_CLUSTERS`);
    await act?.(context);
    const news = newsOf(data);
    await tellCluster(context, { ...news, reason: name }).catch((error: unknown) =>
      context.log.warn(`${name}: ${news.message} (no event was recorded: ${messageOf(error)})`),
    );
  });
  return [`Microsoft.ContainerService.${name}`, handler];
}
