func holdsAny(groupId string, ids string[]) bool =>
  !empty(filter(ids, id => startsWith(toLower(id), toLower('${groupId}/'))))

// Deploying a group adopts any of the same name, and `rg-prod` may well exist, so the name is the app's unique one.
// An app that is already in `rg-<environment>` stays there, unless a cluster or a subnet is there too.
@export()
@description('The name of the one resource group that `azd down` deletes.')
func ownGroup(subscriptionId string, environmentName string, app string, deployedAs string, foreignIds string[]) string =>
  deployedAs == 'rg-${environmentName}/${app}' && !holdsAny('${subscriptionId}/resourceGroups/rg-${environmentName}', foreignIds)
    ? 'rg-${environmentName}'
    : 'rg-${app}'
