import { Delivery, SharedTopic } from 'types.bicep'

func deadLetters(delivery Delivery) object => {
  endpointType: 'StorageBlob'
  properties: { resourceId: delivery.deadLettersId, blobContainerName: 'dead-letters' }
}

@export()
@description('The properties of an event subscription that delivers to the app, and drops what it cannot deliver.')
func toAppOrDrop(delivery Delivery, eventTypes string[]) object => {
  destination: {
    endpointType: 'AzureFunction'
    properties: { resourceId: delivery.functionId, maxEventsPerBatch: 1 }
  }
  eventDeliverySchema: 'EventGridSchema'
  filter: { includedEventTypes: eventTypes }
  // Events are wake-ups, and within an hour the timers have found whatever one announced.
  retryPolicy: { eventTimeToLiveInMinutes: 60, maxDeliveryAttempts: 10 }
}

@export()
@description('The properties of an event subscription that delivers to the app, and keeps dead letters.')
func toApp(delivery Delivery, eventTypes string[], topicHasIdentity bool) object =>
  union(
    toAppOrDrop(delivery, eventTypes),
    topicHasIdentity
      ? {
          deadLetterWithResourceIdentity: {
            identity: { type: 'SystemAssigned' }
            deadLetterDestination: deadLetters(delivery)
          }
        }
      : { deadLetterDestination: deadLetters(delivery) }
  )

@export()
@description('Whether Joiner must create this system topic. Azure allows a source only one of each kind.')
func lacksTopic(sharedTopics SharedTopic[], source string, kind string) bool =>
  empty(filter(sharedTopics, topic => topic.kind == kind && toLower(topic.source) == toLower(source)))

@export()
@description('The event types that the app handles, by topic.')
var eventTypes = {
  Joiner: ['Joiner.Scale.Requested', 'Joiner.Node.Changed', 'Joiner.Spot.EvictionNoticed', 'Joiner.NodeImage.Released']
  ManagedClusters: [
    'Microsoft.ContainerService.NewKubernetesVersionAvailable'
    'Microsoft.ContainerService.ClusterSupportEnding'
    'Microsoft.ContainerService.ClusterSupportEnded'
    'Microsoft.ContainerService.NodePoolRollingStarted'
    'Microsoft.ContainerService.NodePoolRollingSucceeded'
    'Microsoft.ContainerService.NodePoolRollingFailed'
  ]
  HealthResources: [
    'Microsoft.ResourceNotifications.HealthResources.AvailabilityStatusChanged'
    'Microsoft.ResourceNotifications.HealthResources.ResourceAnnotated'
  ]
  MaintenanceResources: ['Microsoft.ResourceNotifications.MaintenanceResources.ScheduledEventEmitted']
}
