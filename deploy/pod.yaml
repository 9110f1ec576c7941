# recalld in front of LiteLLM, which only it can reach. See docs/deployment.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: recalld
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: llm-with-memory
  labels: {app: llm-with-memory}
spec:
  automountServiceAccountToken: false
  # A Service named recalld would otherwise set variables that begin with RECALLD_.
  enableServiceLinks: false
  securityContext:
    fsGroup: 10001
    # The default would make every file readable by the group at each start.
    fsGroupChangePolicy: OnRootMismatch
  containers:
    - name: recalld
      image: recalld:0.1.0
      env:
        - {name: RECALLD_UPSTREAM, value: "http://127.0.0.1:4000"}
        - {name: RECALLD_DATA_DIR, value: /data/recalld}
        - {name: RECALLD_KEYS, value: /keys/api-keys.json}
      ports:
        - {name: recalld, containerPort: 7707}
      livenessProbe:
        httpGet: {path: /livez, port: recalld}
      readinessProbe:
        httpGet: {path: /readyz, port: recalld}
        periodSeconds: 2
      resources:
        requests: {cpu: "1", memory: 512Mi}
        limits: {memory: 2Gi}
      securityContext:
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: memories, mountPath: /data}
        - {name: keys, mountPath: /keys, readOnly: true}
        - {name: tmp, mountPath: /tmp}
    - name: litellm
      image: ghcr.io/berriai/litellm:main-stable
      args: [--model, openai/gpt-4o-mini, --host, 127.0.0.1, --port, "4000"]
      env:
        - {name: LITELLM_LOCAL_MODEL_COST_MAP, value: "True"}
        - name: OPENAI_API_KEY
          valueFrom:
            secretKeyRef: {name: provider, key: api-key}
  volumes:
    - name: memories
      persistentVolumeClaim: {claimName: recalld}
    - name: keys
      secret: {secretName: recalld-keys}
    - name: tmp
      emptyDir: {}
