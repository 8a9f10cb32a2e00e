import { line, objectName, section } from './fields';

export const kopiaSource = section({ kopiaSecret: objectName });
export const canopySource = section({ canopy: section({ group: line, type: line }) });
export const replicaOperator = section({});
