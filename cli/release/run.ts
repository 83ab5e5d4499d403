import { abridged, counted } from '../../shared/model/text.js';
import { processSurroundings } from '../admin/surroundings.js';
import { EXIT, InputError } from '../exit.js';
import { groups, printable } from '../format.js';
import { openKubernetes } from '../live/kubernetes.js';
import type { ReleaseOptions } from './command.js';
import { type Snapshot, snapshot } from './snapshot.js';
import { applySteps, type Outcome, planned } from './steps.js';

const NAMES_SHOWN_MAX = 10;
const HEADINGS = { planned: 'To release', released: 'Released', left: 'Not released' } as const;

interface Report extends Omit<Snapshot, 'steps'> {
  readonly context: string;
  readonly server: string;
  readonly dryRun: boolean;
  readonly objects: readonly Outcome[];
}

export async function runRelease(options: ReleaseOptions): Promise<void> {
  const cluster = await openKubernetes(options);
  const { steps, ...found } = await snapshot(cluster, options);
  const { context, server } = cluster;
  const plan: Report = { context, server, dryRun: options.dryRun ?? false, objects: steps.map(planned), ...found };
  if (plan.dryRun || steps.every(({ obstacle }) => obstacle)) return finish(plan, options);

  if (!options.yes && !(await confirm(plan))) {
    say('Not confirmed, so nothing was changed');
    process.exitCode = EXIT.no;
    return;
  }
  say(`${summaryOf(plan)} AKS may take some minutes to update an agent pool.`);
  finish({ ...plan, objects: await applySteps(steps) }, options);
}

function finish(report: Report, { output }: ReleaseOptions): void {
  process.exitCode = isComplete(report) ? EXIT.ok : EXIT.no;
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

function isComplete({ objects, errors }: Report): boolean {
  return errors.length === 0 && objects.every(({ status }) => status !== 'left');
}

function renderReport(report: Report): string {
  const { context, server, resourceId, installation, objects, warnings, errors } = report;
  const subject = [
    `Context:      ${context} (${server})`,
    resourceId && `Cluster:      ${resourceId}`,
    installation && `Installation: ${installation}`,
  ];
  const remarks = [...warnings.map((text) => `Warning: ${text}`), ...errors.map((text) => `Error: ${text}`)];
  const parts = groups(objects, ({ kind, status, changes, reason }) => [kind, status, changes, reason]).map(section);
  return [subject.filter(Boolean).join('\n'), ...parts, remarks.join('\n'), summaryOf(report)].join('\n\n');
}

function section(alike: [Outcome, ...Outcome[]]): string {
  const [{ kind, status, changes, reason }] = alike;
  const names = alike.map(({ name }) => name);
  const heading = `${HEADINGS[status]}: ${counted(names.length, kind)} (${abridged(names, NAMES_SHOWN_MAX)})`;
  return [heading, ...(reason ? [`  ${reason}`] : changes.map((change) => `  - ${change}`))].join('\n');
}

function summaryOf({ objects, errors, dryRun }: Report): string {
  const counts = groups(objects, ({ status }) => status).map(
    (alike) => `${counted(alike.length, 'object')} ${HEADINGS[alike[0].status].toLowerCase()}`,
  );
  const nothing = errors.length > 0 ? 'Nothing to release in what could be read' : 'Nothing to release';
  return `${counts.join(', ') || nothing}.${dryRun ? ' This was a dry run, and changed nothing.' : ''}`;
}
