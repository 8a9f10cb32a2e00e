export { deploy, deployStack, type Deployment } from './deploy';
