import { resourcesIn } from './arm.js';
import type { Shell } from './shell.js';

/** Azure adds this action group beside Application Insights. */
const SMART_DETECTION = 'Application Insights Smart Detection';

/** An earlier release's group may have existed before Joiner. azd gets a record of it only if it holds nothing else. */
export function checkOldGroup(shell: Shell): void {
  const {
    AZURE_SUBSCRIPTION_ID: subscription,
    AZURE_ENV_NAME: name,
    AZURE_RESOURCE_GROUP: group,
    APP_NAME: app,
  } = shell.env;
  if (!app || group !== `rg-${name}`) return;
  refuseForeignResources(resourcesIn(shell, `/subscriptions/${subscription}/resourceGroups/${group}`), app, group);
}

export function refuseForeignResources(
  contents: readonly { id: string; name: string }[],
  app: string,
  group: string,
): void {
  // A storage account's name has no hyphen, so only the app's suffix is in every name.
  const suffix = app.replace('joiner-', '');
  const foreign = contents.filter(({ name }) => !name.includes(suffix) && name !== SMART_DETECTION);
  if (foreign.length === 0) return;
  const ids = foreign.map(({ id }) => `\n  ${id}`).join('');
  throw new Error(
    `Nothing was changed. Deleting ${group} would delete these too, so move them first, or see "What azd can delete" in docs/deploy.md:${ids}`,
  );
}
