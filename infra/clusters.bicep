// Joiner's roles and events outside its own group. scripts/deployment deploys this, and azd never does.
// Its scope is Joiner's group, which keeps the clusters' groups out of the subscription's history, where azd looks.
targetScope = 'resourceGroup'

import { Cluster, Delivery, SharedTopic, VmTopic } from 'modules/types.bicep'
import { lacksTopic } from 'modules/delivery.bicep'

param clusters Cluster[]
param vmTopics VmTopic[]
param principalId string
param delivery Delivery
param sharedTopics SharedTopic[]
param location string = resourceGroup().location

var name = delivery.installation
var subscriptionIds = union(map(clusters, cluster => toLower(split(cluster.resourceId, '/')[2])), [])
var subnetIds = union(map(flatten(map(clusters, cluster => cluster.?subnetIds ?? [])), id => toLower(id)), [])

module perSubscription 'modules/subscription.bicep' = [
  for id in subscriptionIds: {
    scope: subscription(id)
    name: '${name}-${id}'
    params: {
      location: location
      principalId: principalId
      vmTopics: filter(vmTopics, kind => lacksTopic(sharedTopics, '/subscriptions/${id}', kind))
      delivery: delivery
    }
  }
]

module perCluster 'modules/cluster.bicep' = [
  for cluster in clusters: {
    scope: resourceGroup(split(cluster.resourceId, '/')[2], split(cluster.resourceId, '/')[4])
    name: '${name}-${cluster.name}'
    params: {
      entry: cluster
      location: location
      principalId: principalId
      delivery: delivery
      createsTopic: (cluster.?systemTopic ?? true) && lacksTopic(sharedTopics, cluster.resourceId, 'ManagedClusters')
    }
  }
]

module perSubnet 'modules/subnet.bicep' = [
  for id in subnetIds: {
    scope: resourceGroup(split(id, '/')[2], split(id, '/')[4])
    name: '${name}-subnet-${uniqueString(id)}'
    params: { id: id, installation: name, principalId: principalId }
  }
]

module perSharedTopic 'modules/shared-topic.bicep' = [
  for topic in sharedTopics: if (!empty(delivery.functionId)) {
    scope: resourceGroup(split(topic.id, '/')[2], split(topic.id, '/')[4])
    name: '${name}-shared-${uniqueString(topic.id)}'
    params: { entry: topic, delivery: delivery }
  }
]

output relayClientIds array = [
  for (cluster, index) in clusters: { cluster: cluster.name, clientId: perCluster[index].outputs.relayClientId }
]
