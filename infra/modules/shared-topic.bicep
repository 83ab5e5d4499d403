// Subscribes the app to somebody else's system topic, and leaves the topic as it is.
import { Delivery, SharedTopic } from 'types.bicep'
import { eventTypes, toAppOrDrop } from 'delivery.bicep'

param entry SharedTopic
param delivery Delivery

resource topic 'Microsoft.EventGrid/systemTopics@2022-06-15' existing = {
  name: last(split(entry.id, '/'))
}

// Dead letters would need an identity on the topic.
resource events 'Microsoft.EventGrid/systemTopics/eventSubscriptions@2022-06-15' = {
  parent: topic
  name: delivery.installation
  properties: toAppOrDrop(delivery, eventTypes[entry.kind])
}
