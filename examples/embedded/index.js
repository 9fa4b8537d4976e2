export { default, Registry, Sequencer } from "snowflake-edge/worker";
