import { acceptedView } from '../../shared/api/views.js';
import { type DryRun, dryRunAnswer } from './answers.js';
import { commandLine } from './command-line.js';
import { EXIT, type ExitCode, Failure, Unanswered } from './exit.js';
import { renderDryRun } from './render-dry-run.js';
import type { Session } from './session.js';
import { nextSteps, watch } from './watch.js';

/** A workflow that a command asks for. */
export interface Work {
  readonly type: string;
  /** Under the cluster. By default `workflows`, which takes the type in the body. */
  readonly route?: readonly string[];
  readonly options?: object;
  /** Completes "… on cluster demo?" */
  readonly question: string;
  /** Its blockers hold back some moves, and the others go ahead. */
  readonly runsInPart?: boolean;
  /** Why there is nothing to ask about, if that is so. */
  idle?(plan: DryRun): string | false;
  /** What overrides a blocker, if anything does: a flag, with a value to add to its list. */
  override?(blocker: string): { readonly flag: string; readonly value?: string } | false;
}

/** Shows the dry run, asks, starts the workflow and follows it. */
export async function carryOut(session: Session, work: Work): Promise<ExitCode> {
  const { dryRun, yes } = session.flags;
  const plan = await simulate(session, work);
  const isRefused = plan.blockers.length > 0 && !work.runsInPart;
  const idle = !yes && work.idle?.(plan);
  if (dryRun || isRefused || idle) {
    session.print(plan, renderDryRun);
    if (isRefused) session.say(`\n${refusal(session, work, plan.blockers)}`);
    else session.say(`\n${idle || 'This was a dry run.'} Nothing was changed.`);
    return plan.blockers.length > 0 ? EXIT.no : EXIT.ok;
  }
  session.say(`${renderDryRun(plan)}\n`);
  await session.confirm(`${work.question} on cluster ${await session.cluster()}?`);
  const started = { id: await start(session, work), type: work.type };
  if (session.flags.wait) {
    session.say(`Started ${started.id}. Ctrl+C stops watching, and leaves it running.`);
    return watch(session, started);
  }
  session.print(started, ({ id }) => id);
  session.say(nextSteps(session, started));
  return EXIT.ok;
}

export async function simulate(session: Session, work: Work): Promise<DryRun> {
  return session.client.json(dryRunAnswer, await pathOf(session, work), {
    method: 'POST',
    body: { ...bodyOf(work), dryRun: true },
  });
}

/** Never repeated: a request whose reply was lost may have started the work. */
async function start(session: Session, work: Work): Promise<string> {
  try {
    const path = await pathOf(session, work);
    return (await session.client.json(acceptedView, path, { method: 'POST', body: bodyOf(work) })).id;
  } catch (error) {
    if (!(error instanceof Unanswered)) throw error;
    const advice = `The workflow may have started all the same. Look with: ${session.suggest('workflows')}`;
    throw new Failure(EXIT.failed, `${error.message}\n${advice}`);
  }
}

function pathOf(session: Session, { route = ['workflows'] }: Work): Promise<string[]> {
  return session.path(...route);
}

function bodyOf({ type, route, options }: Work): object {
  return route ? { ...options } : { type, ...options };
}

function refusal(session: Session, work: Work, blockers: readonly string[]): string {
  const overrides = blockers.flatMap((blocker) => work.override?.(blocker) || []);
  const refused = 'It cannot start until the blockers are gone. Nothing was changed.';
  if (overrides.length === 0) return refused;

  // What was only a dry run must not become a command that starts unasked.
  const { '--dry-run': wasDry, ...flags } = session.typed.flags;
  if (wasDry) flags['--yes'] = undefined;
  for (const { flag, value } of overrides) {
    flags[flag] = value === undefined || [...new Set([flags[flag] ?? [], value].flat())];
  }
  const lead =
    overrides.length === blockers.length
      ? 'To go ahead in spite of them'
      : 'Only some can be accepted. To accept those, once you have fixed the others';
  return `${refused} ${lead}:\n  ${commandLine({ words: session.typed.words, flags })}`;
}
