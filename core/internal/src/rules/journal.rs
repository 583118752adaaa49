//! What the rules have done in this tick, in order: the requests of its commit.

use super::records::{Post, Score};
use crate::{Error, Id, Map, Request, Result, Value};

/// What a request counts for besides its values.
const REQUEST_WEIGHT: usize = 64;

/// The weight of one tick's messages. It is a quarter of what a player's backlog may ever hold.
const MESSAGES_WEIGHT: usize = 4 << 20;

/// The most requests that a tick has room for from its start.
const KEPT_ROOM: usize = 4096;

/// How far the journal has come. A transaction goes back to one.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    requests: usize,
    weight: usize,
    messages_weight: usize,
    scores: usize,
    posts: usize,
}

#[derive(Default)]
pub(super) struct Journal {
    requests: Vec<Request>,
    scores: Vec<Score>,
    posts: Vec<Post>,
    extent: Extent,
}

impl Journal {
    /// Adds a request of the game's, unless the tick would then weigh more than `most`.
    pub fn push(&mut self, request: Request, most: usize) -> Result<&Request> {
        let weight = REQUEST_WEIGHT + request.values().map(Value::weight).sum::<usize>();
        let message_weight = if matches!(request, Request::Send { .. }) { weight } else { 0 };
        if self.extent.messages_weight + message_weight > MESSAGES_WEIGHT {
            return Err(Error::limit("the size of one tick's messages in bytes", MESSAGES_WEIGHT));
        }
        if self.extent.weight + weight > most {
            return Err(Error::limit("the size of one tick's changes in bytes", most));
        }
        self.extent.weight += weight;
        self.extent.messages_weight += message_weight;
        self.push_own(request);
        Ok(&self.requests[self.extent.requests - 1])
    }

    /// Adds a request of the runner's. The duties that it answers bound those.
    pub fn push_own(&mut self, request: Request) {
        self.requests.push(request);
        self.extent.requests += 1;
    }

    pub fn push_score(&mut self, score: Score) -> Result {
        self.weigh_record(score.board.len() + score.identity.len() + score.name.len())?;
        self.scores.push(score);
        self.extent.scores += 1;
        Ok(())
    }

    pub fn push_post(&mut self, post: Post) -> Result {
        self.weigh_record(post.name.len() + post.payload.weight())?;
        self.posts.push(post);
        self.extent.posts += 1;
        Ok(())
    }

    /// Scores and posts count among the messages.
    fn weigh_record(&mut self, weight: usize) -> Result {
        if self.extent.messages_weight + REQUEST_WEIGHT + weight > MESSAGES_WEIGHT {
            return Err(Error::limit("the size of one tick's messages, scores and posts in bytes", MESSAGES_WEIGHT));
        }
        self.extent.messages_weight += REQUEST_WEIGHT + weight;
        Ok(())
    }

    /// Call it with [`take`](Self::take).
    pub fn take_records(&mut self) -> (Vec<Score>, Vec<Post>) {
        (std::mem::take(&mut self.scores), std::mem::take(&mut self.posts))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter()
    }

    pub fn extent(&self) -> Extent {
        self.extent
    }

    pub fn truncate(&mut self, extent: Extent) {
        self.requests.truncate(extent.requests);
        self.scores.truncate(extent.scores);
        self.posts.truncate(extent.posts);
        self.extent = extent;
    }

    /// Ends the tick. Writes in a row to one entity become one.
    pub fn take(&mut self) -> Vec<Request> {
        self.extent = Extent::default();
        let next = Vec::with_capacity(self.requests.len().min(KEPT_ROOM));
        let mut commit = std::mem::replace(&mut self.requests, next);
        if commit.iter().any(|request| matches!(request, Request::Relevancy { .. })) {
            commit = spawn_with_relevancy(commit);
        }
        commit.dedup_by(|request, earlier| match (request, earlier) {
            (Request::Write { update }, Request::Write { update: last })
                if last.id == update.id && last.remove.is_empty() && update.remove.is_empty() =>
            {
                last.merge(update);
                last.teleports = update.teleports.or(last.teleports);
                true
            }
            _ => false,
        });
        commit
    }
}

/// The room announces a spawn at once, so one of this tick must carry its relevancy itself.
fn spawn_with_relevancy(requests: Vec<Request>) -> Vec<Request> {
    let (mut spawns, mut commit) = (Map::<Id, usize>::default(), Vec::with_capacity(requests.len()));
    for request in requests {
        if let Request::Spawn { id, .. } = &request {
            spawns.insert(*id, commit.len());
        } else if let Request::Relevancy { id, relevancy } = &request
            && let Some(Request::Spawn { options, .. }) = spawns.get(id).map(|&place| &mut commit[place])
        {
            options.relevancy.clone_from(relevancy);
            continue;
        }
        commit.push(request);
    }
    commit
}
