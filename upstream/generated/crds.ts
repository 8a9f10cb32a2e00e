// Written by "npm run types". To add a field, name it in scripts/crds/fields.ts.

export interface ClusterSpec {
  instances: number;
  imageName?: string;
  imageCatalogRef?: {
    apiGroup?: string;
    kind: string;
    major: number;
    name: string;
  };
  imagePullPolicy?: string;
  imagePullSecrets?: {
    name: string;
  }[];
  serviceAccountName?: string;
  serviceAccountTemplate?: Record<string, unknown>;
  inheritedMetadata?: {
    annotations?: {
      [k: string]: string;
    };
    labels?: {
      [k: string]: string;
    };
  };
  storage?: {
    pvcTemplate?: {
      accessModes?: string[];
      dataSource?: Record<string, unknown>;
      dataSourceRef?: Record<string, unknown>;
      resources?: {
        limits?: {
          [k: string]: string;
        };
        requests?: {
          [k: string]: string;
        };
      };
      selector?: {
        matchExpressions?: {
          key: string;
          operator: string;
          values?: string[];
        }[];
        matchLabels?: {
          [k: string]: string;
        };
      };
      storageClassName?: string;
      volumeAttributesClassName?: string;
      volumeMode?: string;
      volumeName?: string;
    };
    resizeInUseVolumes?: boolean;
    size?: string;
    storageClass?: string;
  };
  walStorage?: {
    pvcTemplate?: {
      accessModes?: string[];
      dataSource?: Record<string, unknown>;
      dataSourceRef?: Record<string, unknown>;
      resources?: {
        limits?: {
          [k: string]: string;
        };
        requests?: {
          [k: string]: string;
        };
      };
      selector?: {
        matchExpressions?: {
          key: string;
          operator: string;
          values?: string[];
        }[];
        matchLabels?: {
          [k: string]: string;
        };
      };
      storageClassName?: string;
      volumeAttributesClassName?: string;
      volumeMode?: string;
      volumeName?: string;
    };
    resizeInUseVolumes?: boolean;
    size?: string;
    storageClass?: string;
  };
  tablespaces?: {
    name: string;
    owner?: {
      name?: string;
    };
    storage: {
      pvcTemplate?: {
        accessModes?: string[];
        dataSource?: Record<string, unknown>;
        dataSourceRef?: Record<string, unknown>;
        resources?: {
          limits?: {
            [k: string]: string;
          };
          requests?: {
            [k: string]: string;
          };
        };
        selector?: {
          matchExpressions?: {
            key: string;
            operator: string;
            values?: string[];
          }[];
          matchLabels?: {
            [k: string]: string;
          };
        };
        storageClassName?: string;
        volumeAttributesClassName?: string;
        volumeMode?: string;
        volumeName?: string;
      };
      resizeInUseVolumes?: boolean;
      size?: string;
      storageClass?: string;
    };
    temporary?: boolean;
  }[];
  resources?: {
    claims?: {
      name: string;
      request?: string;
    }[];
    limits?: {
      [k: string]: string;
    };
    requests?: {
      [k: string]: string;
    };
  };
  affinity?: {
    additionalPodAffinity?: Record<string, unknown>;
    additionalPodAntiAffinity?: Record<string, unknown>;
    enablePodAntiAffinity?: boolean;
    nodeAffinity?: Record<string, unknown>;
    nodeSelector?: {
      [k: string]: string;
    };
    podAntiAffinityType?: string;
    tolerations?: {
      effect?: string;
      key?: string;
      operator?: string;
      tolerationSeconds?: number;
      value?: string;
    }[];
    topologyKey?: string;
  };
  postgresql?: {
    enableAlterSystem?: boolean;
    extensions?: {
      bin_path?: string[];
      dynamic_library_path?: string[];
      env?: {
        name: string;
        value: string;
      }[];
      extension_control_path?: string[];
      image?: {
        pullPolicy?: string;
        reference?: string;
      };
      ld_library_path?: string[];
      name: string;
    }[];
    ldap?: Record<string, unknown>;
    parameters?: {
      [k: string]: string;
    };
    pg_hba?: string[];
    pg_ident?: string[];
    promotionTimeout?: number;
    shared_preload_libraries?: string[];
    syncReplicaElectionConstraint?: {
      enabled: boolean;
      nodeLabelsAntiAffinity?: string[];
    };
    synchronous?: {
      dataDurability?: string;
      failoverQuorum?: boolean;
      maxStandbyNamesFromCluster?: number;
      method: string;
      number: number;
      standbyNamesPost?: string[];
      standbyNamesPre?: string[];
    };
  };
  replicationSlots?: {
    highAvailability?: {
      enabled?: boolean;
      slotPrefix?: string;
      synchronizeLogicalDecoding?: boolean;
    };
    synchronizeReplicas?: {
      enabled: boolean;
      excludePatterns?: string[];
    };
    updateInterval?: number;
  };
  minSyncReplicas?: number;
  maxSyncReplicas?: number;
  primaryUpdateStrategy?: string;
  bootstrap?: {
    initdb?: {
      builtinLocale?: string;
      dataChecksums?: boolean;
      database?: string;
      encoding?: string;
      icuLocale?: string;
      icuRules?: string;
      import?: Record<string, unknown>;
      locale?: string;
      localeCType?: string;
      localeCollate?: string;
      localeProvider?: string;
      options?: string[];
      owner?: string;
      postInitApplicationSQL?: string[];
      postInitApplicationSQLRefs?: {
        configMapRefs?: {
          key: string;
          name: string;
        }[];
        secretRefs?: {
          key: string;
          name: string;
        }[];
      };
      postInitSQL?: string[];
      postInitSQLRefs?: {
        configMapRefs?: {
          key: string;
          name: string;
        }[];
        secretRefs?: {
          key: string;
          name: string;
        }[];
      };
      postInitTemplateSQL?: string[];
      postInitTemplateSQLRefs?: {
        configMapRefs?: {
          key: string;
          name: string;
        }[];
        secretRefs?: {
          key: string;
          name: string;
        }[];
      };
      secret?: {
        name: string;
      };
      walSegmentSize?: number;
    };
    pg_basebackup?: {
      database?: string;
      owner?: string;
      secret?: {
        name: string;
      };
      source: string;
    };
    recovery?: {
      backup?: {
        endpointCA?: {
          key: string;
          name: string;
        };
        name: string;
      };
      database?: string;
      owner?: string;
      recoveryTarget?: {
        backupID?: string;
        exclusive?: boolean;
        targetImmediate?: boolean;
        targetLSN?: string;
        targetName?: string;
        targetTLI?: string;
        targetTime?: string;
        targetXID?: string;
      };
      secret?: {
        name: string;
      };
      source?: string;
      volumeSnapshots?: Record<string, unknown>;
    };
  };
  replica?: {
    enabled?: boolean;
    minApplyDelay?: string;
    primary?: string;
    promotionToken?: string;
    self?: string;
    source: string;
  };
  externalClusters?: {
    barmanObjectStore?: Record<string, unknown>;
    connectionParameters?: {
      [k: string]: string;
    };
    name: string;
    password?: {
      key: string;
      name?: string;
      optional?: boolean;
    };
    plugin?: {
      enabled?: boolean;
      isWALArchiver?: boolean;
      name: string;
      parameters?: {
        [k: string]: string;
      };
    };
    sslCert?: {
      key: string;
      name?: string;
      optional?: boolean;
    };
    sslKey?: {
      key: string;
      name?: string;
      optional?: boolean;
    };
    sslRootCert?: {
      key: string;
      name?: string;
      optional?: boolean;
    };
  }[];
  plugins?: {
    enabled?: boolean;
    isWALArchiver?: boolean;
    name: string;
    parameters?: {
      [k: string]: string;
    };
  }[];
  backup?: {
    barmanObjectStore?: Record<string, unknown>;
    retentionPolicy?: string;
    target?: string;
    volumeSnapshot?: Record<string, unknown>;
  };
  env?: {
    name: string;
    value?: string;
    valueFrom?: {
      configMapKeyRef?: {
        key: string;
        name?: string;
        optional?: boolean;
      };
      fieldRef?: {
        apiVersion?: string;
        fieldPath: string;
      };
      fileKeyRef?: {
        key: string;
        optional?: boolean;
        path: string;
        volumeName: string;
      };
      resourceFieldRef?: {
        containerName?: string;
        divisor?: string;
        resource: string;
      };
      secretKeyRef?: {
        key: string;
        name?: string;
        optional?: boolean;
      };
    };
  }[];
  managed?: {
    roles?: {
      bypassrls?: boolean;
      comment?: string;
      connectionLimit?: number;
      createdb?: boolean;
      createrole?: boolean;
      disablePassword?: boolean;
      ensure?: string;
      inRoles?: string[];
      inherit?: boolean;
      login?: boolean;
      name: string;
      passwordSecret?: {
        name: string;
      };
      replication?: boolean;
      superuser?: boolean;
      validUntil?: string;
    }[];
    services?: Record<string, unknown>;
  };
  enableSuperuserAccess?: boolean;
  superuserSecret?: {
    name: string;
  };
  certificates?: {
    clientCASecret?: string;
    replicationTLSSecret?: string;
    serverAltDNSNames?: string[];
    serverCASecret?: string;
    serverTLSSecret?: string;
  };
}

export interface ClusterStatus {
  phase?: string;
  phaseReason?: string;
  readyInstances?: number;
  currentPrimary?: string;
  targetPrimary?: string;
  tablespacesStatus?: {
    error?: string;
    name: string;
    owner?: string;
    state: string;
  }[];
  certificates?: {
    clientCASecret?: string;
    expirations?: {
      [k: string]: string;
    };
    replicationTLSSecret?: string;
    serverAltDNSNames?: string[];
    serverCASecret?: string;
    serverTLSSecret?: string;
  };
  conditions?: {
    lastTransitionTime: string;
    message: string;
    observedGeneration?: number;
    reason: string;
    status: string;
    type: string;
  }[];
  pgDataImageInfo?: {
    extensions?: {
      bin_path?: string[];
      dynamic_library_path?: string[];
      env?: {
        name: string;
        value: string;
      }[];
      extension_control_path?: string[];
      image?: {
        pullPolicy?: string;
        reference?: string;
      };
      ld_library_path?: string[];
      name: string;
    }[];
    image: string;
    majorVersion: number;
  };
}

export interface BackupSpec {
  cluster: {
    name: string;
  };
  method?: string;
}

export interface BackupStatus {
  phase?: string;
  error?: string;
  backupId?: string;
  startedAt?: string;
  stoppedAt?: string;
  majorVersion?: number;
  pluginMetadata?: {
    [k: string]: string;
  };
  endLSN?: string;
  snapshotBackupStatus?: {
    elements?: {
      name: string;
      tablespaceName?: string;
      type: string;
    }[];
  };
  instanceID?: {
    ContainerID?: string;
    podName?: string;
    sessionID?: string;
  };
}

export interface ScheduledBackupSpec {
  cluster: {
    name: string;
  };
  schedule: string;
  suspend?: boolean;
  pluginConfiguration?: {
    name: string;
    parameters?: {
      [k: string]: string;
    };
  };
}

export interface DatabaseSpec {
  cluster: {
    name?: string;
  };
}

export interface DatabaseStatus {
  applied?: boolean;
  message?: string;
  observedGeneration?: number;
}

export interface ObjectStoreSpec {
  configuration: {
    azureCredentials?: {
      connectionString?: {
        key: string;
        name: string;
      };
      inheritFromAzureAD?: boolean;
      storageAccount?: {
        key: string;
        name: string;
      };
      storageKey?: {
        key: string;
        name: string;
      };
      storageSasToken?: {
        key: string;
        name: string;
      };
      useDefaultAzureCredentials?: boolean;
    };
    data?: {
      additionalCommandArgs?: string[];
      compression?: string;
      encryption?: string;
      immediateCheckpoint?: boolean;
      jobs?: number;
      restoreAdditionalCommandArgs?: string[];
    };
    destinationPath: string;
    endpointCA?: {
      key: string;
      name: string;
    };
    endpointURL?: string;
    googleCredentials?: {
      applicationCredentials?: {
        key: string;
        name: string;
      };
      gkeEnvironment?: boolean;
    };
    historyTags?: {
      [k: string]: string;
    };
    s3Credentials?: {
      accessKeyId?: {
        key: string;
        name: string;
      };
      inheritFromIAMRole?: boolean;
      region?: {
        key: string;
        name: string;
      };
      secretAccessKey?: {
        key: string;
        name: string;
      };
      sessionToken?: {
        key: string;
        name: string;
      };
    };
    serverName?: string;
    tags?: {
      [k: string]: string;
    };
    wal?: {
      archiveAdditionalCommandArgs?: string[];
      compression?: string;
      encryption?: string;
      maxParallel?: number;
      restoreAdditionalCommandArgs?: string[];
    };
  };
  retentionPolicy?: string;
  instanceSidecarConfiguration?: {
    additionalContainerArgs?: string[];
    env?: {
      name: string;
      value?: string;
      valueFrom?: {
        configMapKeyRef?: {
          key: string;
          name?: string;
          optional?: boolean;
        };
        fieldRef?: {
          apiVersion?: string;
          fieldPath: string;
        };
        fileKeyRef?: {
          key: string;
          optional?: boolean;
          path: string;
          volumeName: string;
        };
        resourceFieldRef?: {
          containerName?: string;
          divisor?: string;
          resource: string;
        };
        secretKeyRef?: {
          key: string;
          name?: string;
          optional?: boolean;
        };
      };
    }[];
    logLevel?: string;
    resources?: {
      claims?: {
        name: string;
        request?: string;
      }[];
      limits?: {
        [k: string]: string;
      };
      requests?: {
        [k: string]: string;
      };
    };
    retentionPolicyIntervalSeconds?: number;
  };
}

export interface ObjectStoreStatus {
  serverRecoveryWindow?: {
    [k: string]: {
      firstRecoverabilityPoint?: string;
      lastFailedBackupTime?: string;
      lastSuccessfulBackupTime?: string;
    };
  };
}

export interface EtcdClusterSpec {
  version: string;
  replicas?: number;
  progressDeadlineSeconds?: number;
  storage?: {
    medium?: string;
    size?: string;
    storageClassName?: string;
  };
  bootstrap?: {
    restore?: {
      source: {
        pvc?: {
          claimName: string;
          subPath?: string;
        };
        s3?: {
          bucket: string;
          credentialsSecretRef: {
            name?: string;
          };
          endpoint: string;
          forcePathStyle?: boolean;
          key?: string;
          region?: string;
        };
      };
    };
  };
  tls?: {
    client?: {
      certManager?: Record<string, unknown>;
      operatorClientSecretRef?: {
        name?: string;
      };
      serverSecretRef?: {
        name?: string;
      };
    };
    peer?: {
      certManager?: Record<string, unknown>;
      secretRef?: {
        name?: string;
      };
    };
  };
  auth?: {
    enabled?: boolean;
    rootCredentialsSecretRef?: {
      name?: string;
    };
  };
  options?: {
    autoCompactionMode?: string;
    autoCompactionRetention?: string;
    quotaBackendBytes?: number;
    snapshotCount?: number;
  };
  resources?: {
    claims?: {
      name: string;
      request?: string;
    }[];
    limits?: {
      [k: string]: string;
    };
    requests?: {
      [k: string]: string;
    };
  };
  additionalMetadata?: {
    annotations?: {
      [k: string]: string;
    };
    labels?: {
      [k: string]: string;
    };
  };
  affinity?: {
    nodeAffinity?: Record<string, unknown>;
    podAffinity?: Record<string, unknown>;
    podAntiAffinity?: Record<string, unknown>;
  };
  imagePullSecrets?: {
    name?: string;
  }[];
}

export interface EtcdClusterStatus {
  readyMembers?: number;
  clusterID?: string;
  authEnabled?: boolean;
  clusterToken?: string;
  observed?: {
    additionalMetadata?: {
      annotations?: {
        [k: string]: string;
      };
      labels?: {
        [k: string]: string;
      };
    };
    affinity?: {
      nodeAffinity?: Record<string, unknown>;
      podAffinity?: Record<string, unknown>;
      podAntiAffinity?: Record<string, unknown>;
    };
    imagePullSecrets?: {
      name?: string;
    }[];
    options?: {
      autoCompactionMode?: string;
      autoCompactionRetention?: string;
      quotaBackendBytes?: number;
      snapshotCount?: number;
    };
    replicas: number;
    resources?: {
      claims?: {
        name: string;
        request?: string;
      }[];
      limits?: {
        [k: string]: string;
      };
      requests?: {
        [k: string]: string;
      };
    };
    storage: {
      medium?: string;
      size?: string;
      storageClassName?: string;
    };
    topologySpreadConstraints?: {
      labelSelector?: {
        matchExpressions?: {
          key: string;
          operator: string;
          values?: string[];
        }[];
        matchLabels?: {
          [k: string]: string;
        };
      };
      matchLabelKeys?: string[];
      maxSkew: number;
      minDomains?: number;
      nodeAffinityPolicy?: string;
      nodeTaintsPolicy?: string;
      topologyKey: string;
      whenUnsatisfiable: string;
    }[];
    version: string;
  };
  conditions?: {
    lastTransitionTime: string;
    message: string;
    observedGeneration?: number;
    reason: string;
    status: string;
    type: string;
  }[];
}

export interface EtcdSnapshotStatus {
  phase?: string;
  conditions?: {
    lastTransitionTime: string;
    message: string;
    observedGeneration?: number;
    reason: string;
    status: string;
    type: string;
  }[];
  artifact?: {
    checksum?: string;
    sizeBytes?: number;
    uri: string;
  };
}

export interface CertificateSpec {
  secretName: string;
}

export interface CertificateStatus {
  notAfter?: string;
  conditions?: {
    lastTransitionTime?: string;
    message?: string;
    observedGeneration?: number;
    reason?: string;
    status: string;
    type: string;
  }[];
}
