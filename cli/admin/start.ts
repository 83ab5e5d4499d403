import type { z } from 'zod';
import { acceptedView } from '../../shared/api/views.js';
import { BLOCKER_CODES } from '../../shared/migration/blocker-findings.js';
import { EXIT, type ExitCode, Failure, InputError } from '../exit.js';
import { commandLine } from './arguments.js';
import { Unanswered } from './client.js';
import { type DryRun, dryRunAnswer, renderDryRun } from './dry-run.js';
import type { Session } from './session.js';
import { nextSteps, printManifests, watch } from './workflows.js';

/** The blocker codes of an adoption that `--accept` cannot override. */
const FIRM_IN_ADOPTION = ['Pool', 'Mode', 'Rival'];
const BY_FORCE = ', deleting pods that block a drain,';

/** A workflow that a command asks for. */
interface WorkflowStart {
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

export function consolidate(session: Session): Promise<ExitCode> {
  return carryOut(session, {
    type: 'consolidate',
    question: 'Make these moves, and any that follow from them,',
    runsInPart: true,
    idle: ({ remove }) => remove.length === 0 && 'No node is worth removing now.',
  });
}

export function upgrade(session: Session): Promise<ExitCode> {
  const { agentPool, nodepool, force, retryRejected } = session.flags;
  if (agentPool) {
    return carryOut(session, {
      type: 'upgrade-pools',
      options: { pools: agentPool, force },
      question: `Let AKS drain and reimage every node of ${agentPool.join(', ')}`,
      override: (blocker) => blocker.includes('set force') && { flag: '--force' },
    });
  }
  return carryOut(session, {
    type: 'upgrade',
    options: { nodePools: nodepool, force, retryRejected },
    question: `Replace the out-of-date nodes${force ? BY_FORCE : ''}`,
    idle: ({ drifted }) => drifted?.length === 0 && 'No node is out of date.',
  });
}

export function drain(session: Session, node: string): Promise<ExitCode> {
  const name = node.replace(/^nodes?\//, '');
  return carryOut(session, { type: 'drain', route: ['nodes', name, 'drain'], question: `Drain and delete ${name}` });
}

export function disableNap(session: Session): Promise<ExitCode> {
  const { accept, margin, handOver, force } = session.flags;
  const then = handOver ? ', turn NAP off and hand over to Joiner' : ' and turn NAP off';
  return carryOut(session, {
    type: 'disable-nap',
    options: { accept, marginPercent: margin, handOver, force },
    question: `Move the pods to fixed pools${then}${force ? BY_FORCE : ''}`,
    override: accepting((code) => BLOCKER_CODES.some((each) => each === code)),
  });
}

export function enableNap(session: Session): Promise<ExitCode> {
  const { accept, defaultNodePools } = session.flags;
  return carryOut(session, {
    type: 'enable-nap',
    options: { accept, defaultNodePools },
    question: "Turn managed NAP on and drain Joiner's nodes",
    override: accepting(() => true),
  });
}

export async function adopt(session: Session, pool: string): Promise<ExitCode> {
  const { accept, manifests } = session.flags;
  const request: WorkflowStart = {
    type: 'adopt-pool',
    options: { pool, accept },
    question: `Turn off the autoscaler of ${pool} and move its pods to Joiner's nodes`,
    override: accepting((code) => !FIRM_IN_ADOPTION.includes(code)),
  };
  if (!manifests) return carryOut(session, request);
  const plan = await simulate(session, request);
  if (plan.manifests === undefined) throw new InputError(plan.blockers.join('\n'));
  printManifests(session, plan.manifests);
  for (const warning of plan.warnings) session.say(`warning: ${warning}`);
  return EXIT.ok;
}

export function harden(session: Session): Promise<ExitCode> {
  const { verb } = session.typed;
  return carryOut(session, {
    type: `${verb}-hardening`,
    options: { acceptUnschedulable: session.flags.acceptUnschedulable },
    question: `Turn Node Hardening ${verb === 'enable' ? 'on' : 'off'} and replace Joiner's nodes`,
    override: (blocker) => blocker.includes('Set acceptUnschedulable') && { flag: '--accept-unschedulable' },
  });
}

/** A migration's blockers read `Code: message`. */
function accepting(isAcceptable: (code: string) => boolean): WorkflowStart['override'] {
  return (blocker) => {
    const code = /^(\w+): /.exec(blocker)?.[1];
    return code !== undefined && isAcceptable(code) && { flag: '--accept', value: code };
  };
}

/** Shows the dry run, asks, starts the workflow and follows it. */
async function carryOut(session: Session, request: WorkflowStart): Promise<ExitCode> {
  const { dryRun, yes } = session.flags;
  const plan = await simulate(session, request);
  const isRefused = plan.blockers.length > 0 && !request.runsInPart;
  const idle = !yes && request.idle?.(plan);
  if (dryRun || isRefused || idle) {
    session.print(plan, renderDryRun);
    if (isRefused) session.say(`\n${refusal(session, request, plan.blockers)}`);
    else session.say(`\n${idle || 'This was a dry run.'} Nothing was changed.`);
    return plan.blockers.length > 0 ? EXIT.no : EXIT.ok;
  }
  session.say(`${renderDryRun(plan)}\n`);
  await session.confirm(`${request.question} on cluster ${await session.cluster()}?`);
  const started = { id: await start(session, request), type: request.type };
  if (session.flags.wait) {
    session.say(`Started ${started.id}. Ctrl+C stops watching, and leaves it running.`);
    return watch(session, started);
  }
  session.print(started, ({ id }) => id);
  session.say(nextSteps(session, started));
  return EXIT.ok;
}

function simulate(session: Session, request: WorkflowStart): Promise<DryRun> {
  return post(session, dryRunAnswer, request, true);
}

function post<Answer>(
  session: Session,
  schema: z.ZodType<Answer>,
  request: WorkflowStart,
  dryRun?: true,
): Promise<Answer> {
  const body = { type: request.route ? undefined : request.type, ...request.options, dryRun };
  return session.request(schema, request.route ?? ['workflows'], { method: 'POST', body });
}

/** Starts the workflow, with no retry: a request whose reply was lost may have started the workflow. */
async function start(session: Session, request: WorkflowStart): Promise<string> {
  try {
    return (await post(session, acceptedView, request)).id;
  } catch (error) {
    if (!(error instanceof Unanswered)) throw error;
    const advice = `The workflow may have started all the same. Look with: ${session.suggest('workflows')}`;
    throw new Failure(EXIT.failed, `${error.message}\n${advice}`);
  }
}

function refusal(session: Session, request: WorkflowStart, blockers: readonly string[]): string {
  const overrides = blockers.flatMap((blocker) => request.override?.(blocker) || []);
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
