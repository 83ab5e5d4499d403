import {
  createManifest,
  type LiveManifest,
  listManifests,
  patchManifest,
  titleOf,
} from '../../shared/kubernetes/manifests.js';
import { Backup } from '../../shared/migration/io/backup.js';
import { LABEL } from '../../shared/model/labels.js';
import { abridged } from '../../shared/model/text.js';
import { SECOND_MS } from '../../shared/model/time.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { StepResult } from '../workflow/definition.js';
import { type Edit, editPatch, isEdited, original, undoPatch } from './edits.js';
import { finish, type MigrationWorkflow, working } from './state.js';

export async function backUp(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  const { napEnabled } = await context.resource.read();
  const nodes = await context.kubernetes.list('Node', { labelSelector: LABEL.nodePool });
  const live = await listManifests(context.kubernetes);
  const canHandOver = workflow.options.handOver && live.some((each) => each.kind === 'NodePool' && isEdited(each));
  if (!napEnabled && nodes.length === 0 && !canHandOver) {
    const message = `Nothing to do: node auto-provisioning is off, and no node has the label ${LABEL.nodePool}`;
    return { end: 'succeeded', result: { outcome: 'NothingToDo', message } };
  }
  // Disruption is suspended, since the edits make every node of Joiner's seem drifted.
  await workflow.suspend('disruption');
  await addToBackup(context, workflow, live);
  return finish(workflow, 'The NodePools are backed up', { napWasOn: napEnabled });
}

/** Limits every NodePool to 0, so that no new node comes. Existing nodes are not touched. */
export async function limit(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  return (await holdEdits(context, workflow, 'limited')) ?? finish(workflow, 'Every NodePool is limited to 0');
}

/** Stores the objects without the edits that an earlier migration may have left. */
function addToBackup(
  context: ClusterContext,
  workflow: MigrationWorkflow,
  live: readonly LiveManifest[],
): Promise<void> {
  return new Backup(context, workflow.id).add(live.filter(({ terminating }) => !terminating).map(original));
}

/**
 * Backs up what is new, and then gives every NodePool the edit. Each phase begins with this, so it
 * also meets the NodePools that are created or reverted later. Returns nothing once all is in place.
 */
export async function holdEdits(
  context: ClusterContext,
  workflow: MigrationWorkflow,
  edit: Edit,
): Promise<StepResult | undefined> {
  const live = await listManifests(context.kubernetes);
  await addToBackup(context, workflow, live);
  const nodePools = live.filter(({ kind }) => kind === 'NodePool');

  const edited = new Map(Object.entries(workflow.state.edited));
  const reverted = nodePools
    .filter((nodePool) => {
      const made = edited.get(nodePool.metadata.name);
      return made && editPatch(nodePool, made);
    })
    .map(({ metadata }) => metadata.name);
  if (reverted.length > 0) {
    await workflow.save((state) => {
      for (const name of reverted) delete state.edited[name];
    });
    return {
      pause: `Something has reverted the edits of NodePool ${abridged(reverted, 5)}. If Flux, Argo CD or Helm manages it, suspend that; a dry run has the command. Then resume`,
    };
  }

  const held: string[] = [];
  for (const nodePool of nodePools) {
    const patch = editPatch(nodePool, edit);
    if (!patch || (await patchManifest(context.kubernetes, nodePool, patch))) held.push(nodePool.metadata.name);
  }
  await workflow.save((state) => {
    state.edited = Object.fromEntries(held.map((name) => [name, edit]));
  });
  return held.length < nodePools.length ? working(workflow, 'Editing the NodePools', SECOND_MS) : undefined;
}

/** Undoes the edits, and creates those of the `expected` objects that are gone. Returns what is not yet restored. */
export async function restoreNodePools(
  context: ClusterContext,
  workflow: MigrationWorkflow,
  expected: readonly string[] = [],
): Promise<string[]> {
  const { kubernetes } = context;
  const live = await listManifests(kubernetes);
  const unrestored = live
    .filter((each) => each.terminating && expected.includes(titleOf(each)))
    .map((each) => `${titleOf(each)} (it is being deleted; see its finalizers)`);
  for (const nodePool of live.filter(({ kind }) => kind === 'NodePool')) {
    const patch = undoPatch(nodePool);
    if (patch && !(await patchManifest(kubernetes, nodePool, patch))) unrestored.push(titleOf(nodePool));
  }

  const gone = expected.filter((title) => !live.some((each) => titleOf(each) === title));
  const backup = gone.length > 0 ? await new Backup(context, workflow.id).read() : [];
  for (const manifest of backup?.filter((each) => gone.includes(titleOf(each))) ?? []) {
    await createManifest(kubernetes, manifest);
  }
  return [...unrestored, ...gone];
}
