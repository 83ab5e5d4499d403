import type { ClusterContext } from '../../shared/state/io/context.js';
import type { StepResult, WorkflowDefinition } from '../workflow/definition.js';
import { addCapacity } from './add-capacity.js';
import { backUp, limit } from './begin.js';
import { cancel } from './cancel.js';
import { simulate } from './checks.js';
import { drain } from './drain.js';
import { handOver, removeTemporary } from './hand-over.js';
import { type MigrationOptions, type MigrationState, type MigrationWorkflow, options, state } from './state.js';
import { switchToManual } from './switch.js';

type Phase = (context: ClusterContext, workflow: MigrationWorkflow) => Promise<StepResult>;

/** orchestrator.ts has their order. */
const PHASES: Readonly<Record<MigrationState['phase'], Phase>> = {
  BackingUp: backUp,
  Limiting: limit,
  AddingCapacity: addCapacity,
  Draining: drain,
  Switching: switchToManual,
  HandingOver: handOver,
  Retiring: removeTemporary,
  Cancelling: cancel,
};

/** Moves a cluster from NAP's nodes, or Joiner's, to fixed agent pools. An operator asked for it, so any mode starts it. */
export const disableNap: WorkflowDefinition<MigrationOptions, MigrationState> = {
  options,
  state,
  dryRun: simulate,
  refusals: async (context, terms) => (await simulate(context, terms)).blockers,
  advance: (context, workflow) => (workflow.cancelling ? cancel : PHASES[workflow.state.phase])(context, workflow),
};
