//! The core's behaviour, in the simulator. One binary, so that it links once.

mod authority;
mod bandwidth;
mod fairness;
mod hostile;
mod ownership;
mod random_rules;
mod script;
mod seats;
mod shared_updates;
mod transactions;

mod becoming_lossy;
mod checkpoint;
mod convergence;
mod fields;
mod hosting;
mod interpolation;
mod joining;
mod lasting;
mod lobby;
mod messages;
mod outages;
mod packets;
mod patches;
mod plain;
mod prediction;
mod recording;
mod relevancy;
mod resume;
mod rules;
mod step;
mod support;
mod trusted_server;
mod upgrade;
mod view;
mod wire;
