# Daemons and daily retraining, beside a Kafka, Postgres and bucket that exist.
# Set the image and the settings, put a dust map on the volume, and then:
#
#   kubectl create secret generic nightshift --from-file=database \
#     --from-file=s3-access-key --from-file=s3-secret-key
#   kubectl apply -f kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: nightshift
data:
  nightshift.yaml: |
    database_file: /run/secrets/nightshift/database
    brokers: [kafka:9092]
    sources: ["s3://survey/frames"]
    s3_access_key_file: /run/secrets/nightshift/s3-access-key
    s3_secret_key_file: /run/secrets/nightshift/s3-secret-key
    dust: /dust
    workers: 5
    memory: 2560
    listen: 0.0.0.0:8642
    log_format: json
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: nightshift-dust
spec:
  accessModes: [ReadWriteMany]
  resources: { requests: { storage: 1Gi } }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nightshift
spec:
  replicas: 2
  selector: { matchLabels: { app: nightshift } }
  template:
    metadata:
      labels: { app: nightshift }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8642" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: nightshift
          image: nightshift:cpu
          args: [serve]
          ports: [{ name: http, containerPort: 8642 }]
          livenessProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 20, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5 }
          resources:
            requests: { cpu: "4", memory: 3Gi }
            limits: { cpu: "4", memory: 4Gi }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: config, mountPath: /etc/nightshift }
            - { name: secrets, mountPath: /run/secrets/nightshift }
            - { name: dust, mountPath: /dust, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: nightshift } }
        - { name: secrets, secret: { secretName: nightshift } }
        - { name: dust, persistentVolumeClaim: { claimName: nightshift-dust, readOnly: true } }
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: nightshift
spec:
  selector: { app: nightshift }
  ports: [{ name: http, port: 8642 }]
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightshift-retrain
spec:
  schedule: 0 12 * * *
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
          containers:
            - name: retrain
              image: nightshift:cpu
              # Only a failure fails the Job; a rejected challenger does not.
              command: [sh, -c, "nightshift retrain photoz --json; case $? in 0|3|4|5) ;; *) exit 1 ;; esac"]
              resources:
                requests: { cpu: "4", memory: 4Gi }
                limits: { memory: 6Gi }
              securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
              volumeMounts:
                - { name: config, mountPath: /etc/nightshift }
                - { name: secrets, mountPath: /run/secrets/nightshift }
                - { name: dust, mountPath: /dust, readOnly: true }
                - { name: tmp, mountPath: /tmp }
          volumes:
            - { name: config, configMap: { name: nightshift } }
            - { name: secrets, secret: { secretName: nightshift } }
            - { name: dust, persistentVolumeClaim: { claimName: nightshift-dust, readOnly: true } }
            - { name: tmp, emptyDir: {} }
