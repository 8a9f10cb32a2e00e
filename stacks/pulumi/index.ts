export { deployStack } from './deploy-stack';
export { Environment, type EnvironmentArgs } from './environment';
export type { EnvironmentSettings } from './inputs';
export type { DatabaseOutputs } from './outputs';
