# A small NodePool whose nodes only this file's Deployment can use: see docs/deploy.md.
apiVersion: karpenter.azure.com/v1beta1
kind: AKSNodeClass
metadata:
  name: trial
spec: {}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: trial
spec:
  limits: { cpu: "8" }
  template:
    spec:
      nodeClassRef: { group: karpenter.azure.com, kind: AKSNodeClass, name: trial }
      taints:
        - { key: trial, value: "true", effect: NoSchedule }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: In, values: [on-demand] }
        - { key: kubernetes.io/arch, operator: In, values: [amd64] }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trial
  namespace: default
spec:
  replicas: 2
  selector:
    matchLabels: { app: trial }
  template:
    metadata:
      labels: { app: trial }
    spec:
      nodeSelector: { karpenter.sh/nodepool: trial }
      tolerations:
        - { key: trial, operator: Exists }
      containers:
        - name: pause
          image: mcr.microsoft.com/oss/kubernetes/pause:3.6
          resources:
            requests: { cpu: 500m, memory: 256Mi }
