import type { LongWorkflowType } from '../shared/work.js';
import { LONG_WORKFLOW_TYPES } from '../shared/work.js';
import { decideMoves } from './consolidate/activities.js';
import { consolidate } from './consolidate/orchestrator.js';
import { sweep, takeOnWork } from './housekeep/activities.js';
import { housekeep } from './housekeep/orchestrator.js';
import { countUnboundPods, decideLaunches } from './provision/activities.js';
import { provision } from './provision/orchestrator.js';
import { finishLaunch } from './steps/launch/finish.js';
import { launch } from './steps/launch/orchestrator.js';
import { requestNodes } from './steps/launch/request.js';
import { watchLaunch } from './steps/launch/watch.js';
import { deleteMachines } from './steps/replace/delete.js';
import { drainNodes } from './steps/replace/drain.js';
import { finishMove } from './steps/replace/finish.js';
import { replace } from './steps/replace/orchestrator.js';
import { awaitReplacements } from './steps/replace/replacements.js';
import { advanceProcedure } from './workflow/advance.js';
import { runProcedure } from './workflow/orchestrator.js';

const PROCEDURE_ORCHESTRATORS = Object.fromEntries(LONG_WORKFLOW_TYPES.map((type) => [type, runProcedure])) as Record<
  LongWorkflowType,
  typeof runProcedure
>;

// These names are in the histories of running orchestrations. Add to them; never rename one.

export const ORCHESTRATORS = { provision, consolidate, housekeep, launch, replace, ...PROCEDURE_ORCHESTRATORS };

export const ACTIVITIES = {
  countUnboundPods,
  decideLaunches,
  requestNodes,
  watchLaunch,
  finishLaunch,
  decideMoves,
  awaitReplacements,
  drainNodes,
  deleteMachines,
  finishMove,
  sweep,
  takeOnWork,
  advanceProcedure,
};
