import { BLOCKER_CODES } from '../../shared/migration/blocker-findings.js';
import { badInput, EXIT, type ExitCode } from './exit.js';
import type { Session } from './session.js';
import { carryOut, simulate, type Work } from './start.js';
import { printManifests } from './workflows.js';

export interface WorkFlags {
  readonly accept?: readonly string[];
  readonly acceptUnschedulable?: boolean;
  readonly agentPool?: readonly string[];
  readonly defaultNodePools?: string;
  readonly force?: boolean;
  readonly handOver?: boolean;
  readonly manifests?: boolean;
  readonly margin?: number;
  readonly nodepool?: readonly string[];
  readonly retryRejected?: boolean;
}

const FIRM_IN_ADOPTION = ['Pool', 'Mode', 'Rival'];
const BY_FORCE = ', deleting pods that block a drain,';

export function consolidate(session: Session): Promise<ExitCode> {
  return carryOut(session, {
    type: 'consolidate',
    question: 'Make these moves, and any that follow from them,',
    runsInPart: true,
    idle: ({ remove }) => remove.length === 0 && 'No node is worth removing now.',
  });
}

export function upgrade(session: Session, { agentPool, nodepool, force, retryRejected }: WorkFlags): Promise<ExitCode> {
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

export function disableNap(session: Session, { accept, margin, handOver, force }: WorkFlags): Promise<ExitCode> {
  const then = handOver ? ', turn NAP off and hand over to Joiner' : ' and turn NAP off';
  return carryOut(session, {
    type: 'disable-nap',
    options: { accept, marginPercent: margin, handOver, force },
    question: `Move the pods to fixed pools${then}${force ? BY_FORCE : ''}`,
    override: accepting((code) => BLOCKER_CODES.some((each) => each === code)),
  });
}

export function enableNap(session: Session, { accept, defaultNodePools }: WorkFlags): Promise<ExitCode> {
  return carryOut(session, {
    type: 'enable-nap',
    options: { accept, defaultNodePools },
    question: "Turn managed NAP on and drain Joiner's nodes",
    override: accepting(() => true),
  });
}

export async function adopt(session: Session, pool: string, { accept, manifests }: WorkFlags): Promise<ExitCode> {
  const work: Work = {
    type: 'adopt-pool',
    options: { pool, accept },
    question: `Turn off the autoscaler of ${pool} and move its pods to Joiner's nodes`,
    override: accepting((code) => !FIRM_IN_ADOPTION.includes(code)),
  };
  if (!manifests) return carryOut(session, work);
  const plan = await simulate(session, work);
  if (plan.manifests === undefined) throw badInput(plan.blockers.join('\n'));
  printManifests(session, plan.manifests);
  for (const warning of plan.warnings) session.say(`warning: ${warning}`);
  return EXIT.ok;
}

export function harden(session: Session, verb: 'enable' | 'disable', flags: WorkFlags): Promise<ExitCode> {
  return carryOut(session, {
    type: `${verb}-hardening`,
    options: { acceptUnschedulable: flags.acceptUnschedulable },
    question: `Turn Node Hardening ${verb === 'enable' ? 'on' : 'off'} and replace Joiner's nodes`,
    override: (blocker) => blocker.includes('Set acceptUnschedulable') && { flag: '--accept-unschedulable' },
  });
}

/** A migration's blockers read `Code: message`. */
function accepting(isAcceptable: (code: string) => boolean): Work['override'] {
  return (blocker) => {
    const code = /^(\w+): /.exec(blocker)?.[1];
    return code !== undefined && isAcceptable(code) && { flag: '--accept', value: code };
  };
}
