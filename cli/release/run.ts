import { processSurroundings } from '../admin/surroundings.js';
import { InputError } from '../input-error.js';
import { openKubernetes } from '../live/kubernetes.js';
import { printable } from '../terminal.js';
import { applySteps, planned } from './apply.js';
import type { ReleaseOptions } from './options.js';
import { isComplete, type Report, renderReport, summaryOf } from './report.js';
import { snapshot } from './survey.js';

export async function runRelease(options: ReleaseOptions): Promise<void> {
  const cluster = await openKubernetes(options);
  const { steps, ...found } = await snapshot(cluster, options);
  const { context, server } = cluster;
  const plan: Report = { context, server, dryRun: options.dryRun ?? false, objects: steps.map(planned), ...found };
  if (plan.dryRun || steps.every(({ obstacle }) => obstacle)) return finish(plan, options);

  if (!options.yes && !(await confirm(plan))) {
    say('Not confirmed, so nothing was changed');
    process.exitCode = 1;
    return;
  }
  say(`${summaryOf(plan)} AKS may take some minutes to update an agent pool.`);
  finish({ ...plan, objects: await applySteps(steps) }, options);
}

function finish(report: Report, { output }: ReleaseOptions): void {
  process.exitCode = isComplete(report) ? 0 : 1;
  process.stdout.write(`${output === 'json' ? JSON.stringify(report, null, 2) : printable(renderReport(report))}\n`);
}

async function confirm(plan: Report): Promise<boolean> {
  const { ask } = processSurroundings();
  if (!ask) throw new InputError('Nothing was changed, because there is no terminal to ask at. Add --yes to go ahead');
  say(renderReport(plan));
  return /^y(es)?$/i.test((await ask(printable(`Release context ${plan.context} from Joiner? [y/N] `))).trim());
}

function say(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}
