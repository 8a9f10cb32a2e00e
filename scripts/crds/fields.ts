// The fields of custom resources that Keelson reads. "npm run types" takes their types from the CRDs.
export const FIELDS: Record<string, { spec?: string; status?: string }> = {
  'postgresql.cnpg.io/v1 Cluster': {
    spec: `instances imageName imageCatalogRef imagePullPolicy imagePullSecrets serviceAccountName
      serviceAccountTemplate inheritedMetadata storage walStorage tablespaces resources affinity
      postgresql replicationSlots minSyncReplicas maxSyncReplicas primaryUpdateStrategy bootstrap
      replica externalClusters plugins backup env managed enableSuperuserAccess superuserSecret
      certificates`,
    status: `phase phaseReason readyInstances currentPrimary targetPrimary tablespacesStatus
      certificates conditions pgDataImageInfo`,
  },
  'postgresql.cnpg.io/v1 Backup': {
    spec: 'cluster method',
    status: `phase error backupId startedAt stoppedAt majorVersion pluginMetadata endLSN
      snapshotBackupStatus instanceID`,
  },
  'postgresql.cnpg.io/v1 ScheduledBackup': { spec: 'cluster schedule suspend pluginConfiguration' },
  'postgresql.cnpg.io/v1 Database': {
    spec: 'cluster',
    status: 'applied message observedGeneration',
  },
  'barmancloud.cnpg.io/v1 ObjectStore': {
    spec: 'configuration retentionPolicy instanceSidecarConfiguration',
    status: 'serverRecoveryWindow',
  },
  'etcd-operator.cozystack.io/v1alpha2 EtcdCluster': {
    spec: `version replicas progressDeadlineSeconds storage bootstrap tls auth options resources
      additionalMetadata affinity imagePullSecrets`,
    status: 'readyMembers clusterID authEnabled clusterToken observed conditions',
  },
  'etcd-operator.cozystack.io/v1alpha2 EtcdSnapshot': { status: 'phase conditions artifact' },
  'cert-manager.io/v1 Certificate': { spec: 'secretName', status: 'notAfter conditions' },
};

/** Large parts that Keelson passes on whole, wherever they stand. */
export const OPAQUE = `additionalPodAffinity additionalPodAntiAffinity nodeAffinity podAffinity
  podAntiAffinity barmanObjectStore volumeSnapshot volumeSnapshots services ldap import
  serviceAccountTemplate certManager dataSource dataSourceRef`.split(/\s+/);
