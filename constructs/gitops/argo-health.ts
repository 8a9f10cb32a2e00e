// Argo CD takes health checks only from its own ConfigMap, as Lua.
import { apiGroup, KINDS, type Labels, type ObjectType } from '../../core/manifest';
import { ANNOTATIONS } from '../../core/names';
import { ETCD_DEAD_ENDS, ETCD_HEALTHY } from '../../health/etcd';
import { DEAD_ENDS, HEALTHY } from '../../health/postgres';
import { APPLICATION } from './argo-application';

const set = (texts: readonly string[]): string =>
  `{\n${texts.map((text) => `  ["${text}"] = true,\n`).join('')}}`;

const PRELUDE = `local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do conditions[condition.type] = condition end
`;

// Argo CD calls a hibernated Cluster suspended, and a sync wave would wait for that for ever.
const CLUSTER = `${PRELUDE}local deadEnds = ${set(DEAD_ENDS)}
if (obj.metadata.annotations or {})["${ANNOTATIONS.hibernation}"] == "on" then
  local asleep = (conditions["${ANNOTATIONS.hibernation}"] or {}).status == "True"
  return { status = asleep and "Healthy" or "Progressing", message = "Hibernation is on" }
end
if deadEnds[status.phase or ""] then return { status = "Degraded", message = status.phase } end
local archiving = conditions.ContinuousArchiving or {}
if archiving.status == "False" then return { status = "Degraded", message = archiving.message } end
local serves = status.phase == "${HEALTHY}" and
  status.readyInstances == obj.spec.instances and status.currentPrimary == status.targetPrimary
return { status = serves and "Healthy" or "Progressing", message = status.phase }
`;

const ETCD = `${PRELUDE}local deadEnds = ${set(ETCD_DEAD_ENDS)}
local available = conditions.Available or {}
if deadEnds[available.reason or ""] then
  return { status = "Degraded", message = available.message }
end
local whole = obj.spec.replicas == 0 or
  (available.reason == "${ETCD_HEALTHY}" and status.readyMembers == obj.spec.replicas)
return { status = whole and "Healthy" or "Progressing", message = available.message }
`;

// From 3.4, an Application that lacks some of its objects can still call itself healthy. One whose
// tree admission refuses cannot be compared, and is then neither synced nor out of sync.
const CHILD = `local status = obj.status or {}
if (status.sync or {}).status == "Unknown" then
  return { status = "Progressing", message = ((status.conditions or {})[1] or {}).message }
end
for _, resource in ipairs(status.resources or {}) do
  if (resource.status == "OutOfSync" or resource.status == "Unknown") and not resource.requiresPruning then
    return { status = "Progressing", message = resource.kind .. " " .. resource.name }
  end
end
local health = status.health or {}
return { status = health.status or "Progressing", message = health.message }
`;

const key = (type: ObjectType): string =>
  `resource.customizations.health.${apiGroup(type)}_${type.kind}`;

/** Entries for the `data` of `argocd-cm`. */
export const ARGO_HEALTH_CHECKS: Labels = {
  [key(APPLICATION)]: CHILD,
  [key(KINDS.cluster)]: CLUSTER,
  [key(KINDS.etcdCluster)]: ETCD,
};
