// One cluster: Joiner's access to it, its events, and its relay's identity. It never changes the cluster.
import { Cluster, Delivery } from 'types.bicep'
import { eventTypes } from 'delivery.bicep'

param entry Cluster

@description('Where Joiner runs.')
param location string
param principalId string
param delivery Delivery
param createsTopic bool

var name = '${delivery.installation}-${replace(entry.name, '_', '-')}'
var key = uniqueString(toLower(entry.resourceId))
var hasRelay = entry.?relay ?? false

var actions = [
  'Microsoft.ContainerService/managedClusters/read'
  'Microsoft.ContainerService/managedClusters/listClusterUserCredential/action'
  'Microsoft.ContainerService/managedClusters/agentPools/read'
  'Microsoft.ContainerService/managedClusters/agentPools/write'
  'Microsoft.ContainerService/managedClusters/agentPools/delete'
  'Microsoft.ContainerService/managedClusters/agentPools/machines/read'
  'Microsoft.ContainerService/managedClusters/agentPools/deleteMachines/action'
  'Microsoft.ContainerService/managedClusters/agentPools/upgradeProfiles/read'
  'Microsoft.ContainerService/managedClusters/agentPools/upgradeNodeImageVersion/action'
  'Microsoft.ContainerService/managedClusters/agentPools/abort/action'
  'Microsoft.Authorization/permissions/read'
]
var optedIn = (entry.?clusterWrite ?? false) ? ['Microsoft.ContainerService/managedClusters/write'] : []

resource cluster 'Microsoft.ContainerService/managedClusters@2024-02-01' existing = {
  name: last(split(entry.resourceId, '/'))
}

// A role for each cluster, because a deployment removes no assignment: this way, opting out takes `write` back.
resource role 'Microsoft.Authorization/roleDefinitions@2022-04-01' = {
  name: guid(key, delivery.installation, 'cluster')
  properties: {
    roleName: '${delivery.installation} on cluster ${key}'
    description: 'Manages the agent pools of ${cluster.name}.'
    assignableScopes: [resourceGroup().id]
    permissions: [{ actions: concat(actions, optedIn) }]
  }
}

resource access 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  scope: cluster
  name: guid(role.id, principalId)
  properties: {
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', role.name)
    principalId: principalId
    principalType: 'ServicePrincipal'
  }
}

// Snapshots sit beside the cluster, not under it.
resource snapshotRole 'Microsoft.Authorization/roleDefinitions@2022-04-01' = {
  name: guid(key, delivery.installation, 'snapshots')
  properties: {
    roleName: '${delivery.installation} on snapshots ${key}'
    description: 'Keeps the approved and pinned node images of ${cluster.name}.'
    assignableScopes: [resourceGroup().id]
    permissions: [
      {
        actions: [
          'Microsoft.ContainerService/snapshots/read'
          'Microsoft.ContainerService/snapshots/write'
          'Microsoft.ContainerService/snapshots/delete'
        ]
      }
    ]
  }
}

resource snapshotAccess 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(snapshotRole.id, principalId)
  properties: {
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', snapshotRole.name)
    principalId: principalId
    principalType: 'ServicePrincipal'
  }
}

module topic 'system-topic.bicep' = if (createsTopic) {
  name: '${delivery.installation}-topic-${key}'
  params: {
    name: name
    location: cluster.location
    source: cluster.id
    topicType: 'Microsoft.ContainerService.ManagedClusters'
    eventTypes: eventTypes.ManagedClusters
    delivery: delivery
  }
}

module relay 'relay.bicep' = if (hasRelay) {
  scope: resourceGroup(delivery.subscriptionId, delivery.group)
  name: 'relay-${key}'
  params: {
    name: '${name}-relay'
    location: location
    issuer: hasRelay ? cluster.properties.oidcIssuerProfile.issuerURL : ''
    topicName: delivery.installation
  }
}

output relayClientId string = hasRelay ? relay.outputs.clientId : ''
