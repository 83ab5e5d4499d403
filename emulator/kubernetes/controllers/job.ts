import type { ControlPlane } from '../control-plane.js';
import { isActive, withConditions } from '../state/objects.js';
import { createPod, runOwner, setStatus } from './workload.js';

/** An evicted pod is replaced, and is no failure. One that has succeeded still counts after it is gone with its node. */
export function runJobs(plane: ControlPlane): void {
  const successes = new Map<string, Set<string>>();
  runOwner(plane, 'Job', 'Pod', (job, pods) => {
    if (job.status.conditions?.length) return;
    const { parallelism = 1, completions = parallelism, backoffLimit = 6, suspend, template } = job.spec;
    const counted = successes.get(job.metadata.uid) ?? new Set();
    for (const pod of pods) if (pod.status.phase === 'Succeeded') counted.add(pod.metadata.uid);
    const succeeded = counted.size;
    const failed = pods.filter((pod) => pod.status.phase === 'Failed').length;
    const outcome = failed > backoffLimit ? 'Failed' : succeeded >= Math.max(1, completions) ? 'Complete' : undefined;
    if (outcome) successes.delete(job.metadata.uid);
    else successes.set(job.metadata.uid, counted);
    const wanted = outcome || suspend ? 0 : Math.max(0, Math.min(parallelism, completions - succeeded));
    const active = pods.filter(isActive);
    const labels = { 'job-name': job.metadata.name, 'batch.kubernetes.io/job-name': job.metadata.name };
    for (let count = active.length; count < wanted; count++) createPod(plane, job, template, { labels });
    for (const pod of active.slice(wanted)) plane.registry.delete(pod);
    const conditions = outcome && withConditions([], plane.clock.nowMs(), { type: outcome, status: 'True' });
    setStatus(plane, job, { active: wanted, succeeded, failed, conditions });
  });
}
