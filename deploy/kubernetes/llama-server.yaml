# An unmodified llama-server with the sidecar beside it. Replace the two images and the claim with your own.
# The pertoken image has pertoken installed in /usr/local, built against a C library no newer than the engine image's.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat
spec:
  replicas: 1
  selector:
    matchLabels: {app: chat}
  template:
    metadata:
      labels: {app: chat}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      # One user for both containers, since a segment is its owner's alone.
      securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      initContainers:
        - name: copy-probes
          image: pertoken:0.2.0
          command: [sh, -c, "cp -RP /usr/local/lib/libpertoken.so* /usr/local/lib/pertoken /opt/pertoken/"]
          volumeMounts:
            - {name: probes, mountPath: /opt/pertoken}
      containers:
        - name: engine
          image: llama-server:latest
          command: [llama-server, -m, /models/model.gguf, --host, 0.0.0.0, --port, "8080"]
          env:
            - {name: PERTOKEN, value: "1"}
            - {name: PERTOKEN_DIR, value: /run/pertoken}
            - {name: PERTOKEN_SERVICE, value: chat}
            - {name: LD_PRELOAD, value: /opt/pertoken/pertoken/libpertoken-ggml.so}
          ports:
            - {name: http, containerPort: 8080}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: probes, mountPath: /opt/pertoken, readOnly: true}
            - {name: segments, mountPath: /run/pertoken}
        - name: pertoken
          image: pertoken:0.2.0
          command: [pertoken, serve]
          args: [--listen, "0.0.0.0:9464", --slow-step, 2s, --recordings, /recordings, --disk-budget, 500MB]
          env:
            - {name: PERTOKEN_DIR, value: /run/pertoken}
          ports:
            - {name: metrics, containerPort: 9464}
          # No readiness probe, so that the sidecar's health does not decide whether the engine gets requests.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - {name: segments, mountPath: /run/pertoken}
            - {name: recordings, mountPath: /recordings}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: models}
        - name: probes
          emptyDir: {}
        - name: segments
          emptyDir: {medium: Memory, sizeLimit: 256Mi}
        - name: recordings
          emptyDir: {sizeLimit: 1Gi}
