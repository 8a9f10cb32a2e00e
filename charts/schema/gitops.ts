import { section } from './fields';

export const gitops = section({});
