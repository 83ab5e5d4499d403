import type { LongWorkflowType, ShortWorkflowType } from '../shared/work.js';
import { decideMoves } from './consolidate/activities.js';
import { consolidate } from './consolidate/orchestrator.js';
import { disableNapStory } from './disable-nap/orchestrator.js';
import { sweep, takeOnWork } from './housekeep/activities.js';
import { housekeep } from './housekeep/orchestrator.js';
import { countUnboundPods, decideLaunches } from './provision/activities.js';
import { provision } from './provision/orchestrator.js';
import { finishLaunch, requestNodes } from './steps/launch/activities.js';
import { launch } from './steps/launch/orchestrator.js';
import { watchLaunch } from './steps/launch/watch.js';
import { deleteMachines } from './steps/replace/delete.js';
import { drainNodes } from './steps/replace/drain.js';
import { finishMove } from './steps/replace/finish.js';
import { replace } from './steps/replace/orchestrator.js';
import { awaitReplacements } from './steps/replace/replacements.js';
import { upgradeStory } from './upgrade/orchestrator.js';
import { advanceWorkflow } from './workflow/advance.js';
import { longWorkflow } from './workflow/orchestrator.js';

// These names are in the histories of running orchestrations. Add to them; never rename one.

export const ORCHESTRATORS = {
  provision,
  consolidate,
  housekeep,
  launch,
  replace,
  upgrade: longWorkflow(upgradeStory),
  'disable-nap': longWorkflow(disableNapStory),
  'enable-nap': longWorkflow(),
  'adopt-pool': longWorkflow(),
  drain: longWorkflow(),
  'enable-hardening': longWorkflow(),
  'disable-hardening': longWorkflow(),
  'upgrade-pools': longWorkflow(),
} satisfies Record<ShortWorkflowType | LongWorkflowType | 'launch' | 'replace', unknown>;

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
  advanceProcedure: advanceWorkflow,
};
