import type { LongWorkflowType } from '../shared/work.js';
import { adoptPool } from './adopt-pool/workflow.js';
import { disableNap } from './disable-nap/workflow.js';
import { drain } from './drain/workflow.js';
import { enableNap } from './enable-nap/workflow.js';
import { switchHardening } from './hardening/workflow.js';
import { upgrade } from './upgrade/workflow.js';
import { upgradePools } from './upgrade-pools/workflow.js';
import type { WorkflowDefinition } from './workflow/definition.js';

export const WORKFLOWS_BY_TYPE: Readonly<Record<LongWorkflowType, WorkflowDefinition>> = {
  upgrade,
  'enable-hardening': switchHardening(true),
  'disable-hardening': switchHardening(false),
  'upgrade-pools': upgradePools,
  'disable-nap': disableNap,
  'enable-nap': enableNap,
  'adopt-pool': adoptPool,
  drain,
};
