const under = (entry: string, keys: string) => keys.split(/\s+/).map((key) => entry + key);

/**
 * For each of these, a rule in review/rules/ says that the edit, in at least one direction, does no
 * harm. Add a setting only together with such a rule.
 */
export const CAN_BE_SAFE = [
  ...under(
    '',
    `admissionPolicy certManager.external gitops.interval gitops.kind gitops.retryInterval
    gitops.timeout images.pullPolicy monitoring monitoring.alerts
    monitoring.backupAgeHours plugin.certificates recoveryKey replicaOperator.external
    sync.resources.requests.cpu sync.resources.requests.ephemeral-storage
    sync.resources.requests.memory`,
  ),
  ...under('apps.<name>.', `kind replicas singleton`),
  ...under(
    'databases.<name>.',
    `adminKey adopted.databases.<name> adopted.schedule adopted.schedules.<name>
    backup.beforeChange backup.data.compression backup.data.parallel backup.retention
    backup.schedule backup.schedules.<name>.schedule backup.schedules.<name>.suspend
    backup.schedules.<name>.target backup.snapshots.className backup.snapshots.schedule
    backup.target backup.wal.compression backup.wal.parallel
    databases.<name>.connectionLimit databases.<name>.extensions[]
    databases.<name>.extensions[].name databases.<name>.schemas[].name drill drill.minimumLifetime
    drill.physicalChecks drill.resources.limits.cpu drill.resources.limits.ephemeral-storage
    drill.resources.limits.memory drill.resources.requests.cpu drill.resources.requests.ephemeral-storage
    drill.resources.requests.memory drill.storage drill.timeoutMinutes drill.window extensions[]
    extensions[].name hibernate instances ldap.port ldap.scheme ldap.server ldap.tls
    load.from.database load.from.host load.from.password.key load.from.password.secret
    load.from.port load.from.sslCert.key load.from.sslCert.secret load.from.sslKey.key
    load.from.sslKey.secret load.from.sslMode load.from.sslRootCert.key
    load.from.sslRootCert.secret load.from.user parameters pgIdent[] placement.priorityClassName
    podAnnotations.<name> poolers.<name>.instances poolers.<name>.parameters protect
    queryConfigMaps[] roles.<name>.comment roles.<name>.connectionLimit roles.<name>.createdb
    roles.<name>.ensure roles.<name>.inherit roles.<name>.login roles.<name>.password
    rollout.promote services.<name>.annotations.<name> storage storage.growTo storage.size synchronous
    synchronous.dataDurability synchronous.failoverQuorum synchronous.method update.method
    update.strategy walStorage walStorage.growTo walStorage.size`,
  ),
  ...under(
    'etcd.<name>.',
    `backup backup.keep backup.schedule drill members options.quotaBackendBytes options.snapshotCount
    placement.nodeSelector.<name> placement.nodes[] placement.spread placement.zones
    podAnnotations.<name> podLabels.<name> protect resources.limits.cpu
    resources.limits.ephemeral-storage resources.limits.memory resources.requests.cpu
    resources.requests.ephemeral-storage resources.requests.memory storage storage.size version`,
  ),
  ...under(
    'intents.<name>.',
    `minimumLifetime resources.limits.cpu resources.limits.ephemeral-storage
    resources.limits.memory resources.requests.cpu resources.requests.ephemeral-storage
    resources.requests.memory schedule serviceAnnotations.<name> storage storageMaximum`,
  ),
  ...under('namespaces.<name>.', `external`),
  ...under(
    'replicas.<name>.',
    `carryMinutes minimumLifetime physicalChecks protect resources.limits.cpu resources.limits.ephemeral-storage
    resources.limits.memory resources.requests.cpu resources.requests.ephemeral-storage
    resources.requests.memory schedule serviceAnnotations.<name> source.image source.postgres
    source.size storage storageMaximum timeoutMinutes`,
  ),
  ...under('staticVolumes.<name>.', `external volumes.<name>.source.kind`),
  ...under('stores.<name>.', `kind protect storage`),
];

export const CAN_CHANGE_NOTHING = [
  // The edit spells out a default, or names the same thing in another way.
  ...under('apps.<name>.', `kind replicas`),
  ...under(
    'databases.<name>.',
    `backup.snapshots ownerPassword publications.<name>.allTables tls.kind`,
  ),
  ...under('etcd.<name>.', `backup.strategy restores[].mode`),
  ...under('', `target.kind`),
  // Only how long a command waits.
  ...under('databases.<name>.', `copyOf.timeoutMinutes restores[].timeoutMinutes`),
  ...under('etcd.<name>.', `copyOf.timeoutMinutes restores[].timeoutMinutes`),
  // A consent, which shows on the change that it covers.
  ...under('', `acceptLoss[] keepNames[]`),
  ...under('databases.<name>.', `retire[]`),
  ...under('worklist.', `allowRemovals[]`),
  // Nothing in the sample uses it. What does use it shows the change.
  ...under('', `commandImage mirror operator.namespace replicaOperator.deviceCertificateSecret`),
  ...under('databases.<name>.', `connections.<name>.podLabels.<name> drill.overdueAfter`),
  ...under('etcd.<name>.', `backup.parameters.<name>`),
  ...under('etcdStrategies.<name>.', `s3.readOnlySecret`),
  ...under(
    'networkPolicies.worklist.',
    `clients[].cidr clients[].labels.<name> clients[].namespace egress[].port egress[].to.cidr
    egress[].to.labels.<name> egress[].to.namespace`,
  ),
  ...under('replicas.<name>.', `overdueAfter source.namespace window`),
  ...under('stores.<name>.', `readOnlyClientId readOnlyRole readOnlySecret shared`),
  ...under(
    'worklist.',
    `carryMinutes checks[] checks[].database checks[].sql discardSchemas[] overdueAfter overrides
    parameters physicalChecks window placement.nodeSelector.<name> placement.nodes[] placement.priorityClassName
    placement.tolerations[].effect placement.tolerations[].key placement.tolerations[].operator
    placement.tolerations[].tolerationSeconds placement.tolerations[].value protect storageClass
    timeoutMinutes`,
  ),
];
