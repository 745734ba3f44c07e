apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: segd
spec:
  supportedModelFormats:
    - { name: segm, version: "1", autoSelect: true }
  protocolVersions: [v2]
  containers:
    - name: kserve-container
      image: segd:0.2.0 # where you pushed the image
      # KServe puts the files of storageUri in /mnt/models.
      args: [--models=/mnt/models]
      env:
        # A Service named segd in the namespace would otherwise set this to a URL.
        - { name: SEGD_PORT, value: "8080" }
        - name: SEGD_TOKEN
          valueFrom:
            secretKeyRef: { name: segd, key: token }
      ports:
        - { containerPort: 8080, protocol: TCP }
      resources:
        requests: { cpu: "2", memory: 4Gi }
        limits: { cpu: "2", memory: 4Gi }
      readinessProbe:
        httpGet: { path: /v2/health/ready, port: 8080 }
      livenessProbe:
        httpGet: { path: /v2/health/live, port: 8080 }
        timeoutSeconds: 5
      securityContext:
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
        seccompProfile: { type: RuntimeDefault }
