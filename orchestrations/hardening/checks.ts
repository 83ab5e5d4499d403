import { HARDENING_FEATURE } from '../../shared/model/hardening.js';
import { abridged, counted } from '../../shared/model/text.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import type { Report } from '../../shared/provisioning/plan-report.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { refusal } from '../../shared/state/modes.js';
import { featureRefusal } from '../../shared/upgrade/hardening/commands.js';
import { hardeningImpact } from '../../shared/upgrade/hardening/impact.js';
import type { HardeningOptions } from './state.js';

/** What the switch would do to pods and the bill. Its blockers are also why a real run is refused. */
export async function simulate(
  context: ClusterContext,
  { acceptUnschedulable }: HardeningOptions,
  hardened: boolean,
): Promise<Report & { readonly blockers: readonly string[] }> {
  const feature = await context.featureState(HARDENING_FEATURE);
  const { wire } = await context.resource.read();
  const { cluster, market, authority, pools } = await readSnapshot(context);
  const report = hardeningImpact(cluster, market, hardened, pools);

  const switches = (wire.body.properties.enableNodeHardening ?? false) !== hardened;
  // A pod that waits already is not the switch's doing.
  const displaced = new Set(report.hardening.displaced.map(({ pod }) => pod));
  const homeless = report.unschedulable.map(({ pod }) => pod).filter((pod) => displaced.has(pod));
  const mode = refusal(authority, 'disrupt');
  const blockers = [
    feature !== undefined && feature !== 'Registered' && featureRefusal(feature, context.settings),
    !wire.preview && 'the subscription refuses the preview API, which alone has the setting',
    switches &&
      !acceptUnschedulable &&
      homeless.length > 0 &&
      `${counted(homeless.length, 'pod')} would no longer fit on any node: ${abridged(homeless, 5)}. Set acceptUnschedulable to go ahead`,
  ];
  const warnings = [
    feature === undefined &&
      `Joiner may not read the feature flag ${HARDENING_FEATURE}. If it is not registered, AKS refuses the switch`,
    mode && `Joiner's own nodes are not replaced while ${mode}`,
    ...settingWarnings(context, hardened),
  ];
  return { ...report, warnings: [...report.warnings, ...texts(warnings)], blockers: texts(blockers) };
}

export function settingWarnings({ settings }: ClusterContext, hardened: boolean): string[] {
  const contradicts = settings.hardened && !hardened;
  return contradicts ? ['Joiner plans for hardened nodes until you remove "hardened" from JOINER_CLUSTERS'] : [];
}

function texts(items: readonly (string | false | undefined)[]): string[] {
  return items.flatMap((item) => item || []);
}
