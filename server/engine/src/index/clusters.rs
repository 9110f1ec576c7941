//! Groups many rows by their direction, so that a search reads only the groups that lie near its query.
//!
//! A cluster keeps one bit a dimension of each member: on which side of the cluster's mean it lies. Those bits rank the
//! members roughly, at an eighth of the bytes. A new row joins the cluster that usearch's graph of the centres finds
//! nearest, and a full cluster splits in two. So there is no training and no rebuild, and a row is found at once.

use numkong::{Hamming, u1x8};
use recalld_core::head::{add_scaled, dot};
use usearch::{IndexOptions, MetricKind, ScalarKind};

use super::{
    RowId, best,
    vectors::{Direction, Vectors},
};

/// A cluster splits at so many members.
const FULL: usize = 512;
/// The graph's links for each centre, and the breadth of a search in it. Nearly the nearest centre will do for a row.
const CONNECTIVITY: usize = 12;
const EXPANSION: usize = 8;
/// The rounds of 2-means in a split.
const ROUNDS: usize = 3;
/// What the difference from a cluster's mean adds to a cosine, if all of its bits agree with the query's.
const BITS_WEIGHT: f32 = 1.0;

struct Cluster {
    /// Of its members' unit vectors when it was made.
    mean: Vec<f32>,
    /// The direction and the length of `mean`.
    centre: Direction,
    reach: f32,
    rows: Vec<RowId>,
    /// Each member's bits, one after another.
    codes: Vec<u1x8>,
}

/// Appends one bit for each component: whether it is above its counterpart in `mean`.
fn encode(vector: &[f32], mean: &[f32], codes: &mut Vec<u1x8>) {
    let byte = |(xs, means): (&[f32], &[f32])| xs.iter().zip(means).fold(0, |bits, (x, m)| bits << 1 | u8::from(x > m));
    codes.extend(vector.chunks(8).zip(mean.chunks(8)).map(byte).map(u1x8));
}

/// A row and its unit vector.
type Member = (RowId, Vec<f32>);

fn mean(members: &[Member]) -> Vec<f32> {
    let mut mean = vec![0.0; members[0].1.len()];
    members.iter().for_each(|(_, vector)| add_scaled(&mut mean, vector, 1.0 / members.len() as f32));
    mean
}

impl Cluster {
    fn new(members: &[Member]) -> Self {
        let mean = mean(members);
        let (centre, reach) = (Direction::new(&mean), dot(&mean, &mean).sqrt());
        let mut cluster = Self { mean, centre, reach, rows: Vec::new(), codes: Vec::new() };
        members.iter().for_each(|member| cluster.add(member));
        cluster
    }

    fn add(&mut self, (row, vector): &Member) {
        self.rows.push(*row);
        encode(vector, &self.mean, &mut self.codes);
    }

    /// Neither half is tiny, even when the members are all alike.
    fn halves(&self, vectors: &Vectors) -> [Self; 2] {
        let mut members = Vec::from_iter(self.rows.iter().map(|&row| (row, vectors.unit(row))));
        let mut cut = members.len() / 2;
        for _ in 0..=ROUNDS {
            let (first, mut towards_second) = (mean(&members[..cut]), mean(&members[cut..]));
            let midway = (dot(&towards_second, &towards_second) - dot(&first, &first)) / 2.0;
            add_scaled(&mut towards_second, &first, -1.0);
            members.sort_by_cached_key(|(_, vector)| (dot(vector, &towards_second) * 1e6) as i32);
            cut = members.partition_point(|(_, vector)| dot(vector, &towards_second) < midway);
            cut = cut.clamp(members.len() / 8, members.len() - members.len() / 8);
        }
        [Self::new(&members[..cut]), Self::new(&members[cut..])]
    }
}

/// Dead rows stay among the members.
pub(super) struct Clusters {
    clusters: Vec<Cluster>,
    /// The centres, by their clusters' positions. Only a writer uses it, so it needs one thread slot.
    centres: usearch::Index,
}

/// usearch fails only if its memory does, which Rust's own collections do not survive either.
const HAS_MEMORY: &str = "usearch has memory";

impl Clusters {
    pub fn new(dimensions: usize) -> Self {
        let options = IndexOptions {
            dimensions,
            metric: MetricKind::Cos,
            quantization: ScalarKind::I8,
            connectivity: CONNECTIVITY,
            expansion_search: EXPANSION,
            ..IndexOptions::default()
        };
        Self { clusters: Vec::new(), centres: usearch::Index::new(&options).expect(HAS_MEMORY) }
    }

    pub fn add(&mut self, row: RowId, vectors: &Vectors) {
        let member = (row, vectors.unit(row));
        if self.clusters.is_empty() {
            return self.place(0, Cluster::new(&[member]));
        }
        let nearest = self.centres.search(vectors.row(row), 1).expect(HAS_MEMORY);
        let at = nearest.keys.first().map_or(0, |&key| key as usize);
        self.clusters[at].add(&member);
        if self.clusters[at].rows.len() >= FULL {
            let [first, second] = self.clusters[at].halves(vectors);
            self.place(at, first);
            self.place(self.clusters.len(), second);
        }
    }

    /// Replaces the cluster at a position, or adds one at the end.
    fn place(&mut self, at: usize, cluster: Cluster) {
        let capacity = (self.clusters.len() + 2).next_power_of_two();
        if self.centres.capacity() < capacity {
            self.centres.reserve_capacity_and_threads(capacity, 1).expect(HAS_MEMORY);
        }
        self.centres.remove(at as u64).expect(HAS_MEMORY);
        self.centres.add(at as u64, cluster.centre.components()).expect(HAS_MEMORY);
        match self.clusters.get_mut(at) {
            Some(replaced) => *replaced = cluster,
            None => self.clusters.push(cluster),
        }
    }

    /// The `wanted` rows that seem nearest, each with a guess at its cosine, among about `read` rows of the nearest clusters.
    pub fn near(&self, query: &Direction, read: usize, wanted: usize) -> Vec<(f32, RowId)> {
        let vector = Vec::from_iter(query.components().iter().map(|&component| f32::from(component)));
        let mut code = Vec::new();
        encode(&vector, &vec![0.0; vector.len()], &mut code);
        let per_bit = 2.0 * BITS_WEIGHT / vector.len() as f32;

        let cosines = self.clusters.iter().zip(0..).map(|(cluster, at)| (query.cosine(&cluster.centre), at));
        let mut nearest = best(read.div_ceil(FULL / 2), cosines);
        nearest.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let nearest = nearest.into_iter().scan(0, |so_far, (cosine, at)| {
            let cluster = &self.clusters[at as usize];
            (std::mem::replace(so_far, *so_far + cluster.rows.len()) < read)
                .then_some((cosine * cluster.reach + BITS_WEIGHT, cluster))
        });
        let code = &code[..];
        let estimates = nearest.flat_map(|(of_mean, cluster)| {
            let differing = cluster.codes.chunks_exact(code.len()).map(move |bits| u1x8::hamming(bits, code));
            differing.zip(&cluster.rows).map(move |(bits, &row)| (of_mean - per_bit * bits.unwrap_or(0) as f32, row))
        });
        best(wanted, estimates)
    }

    pub fn bytes(&self, vectors: &Vectors) -> usize {
        // A cluster has its mean, its centre twice and the centre's links. Its lists are about two thirds full.
        let (each, member) = (vectors.dimensions() * 6 + 400, size_of::<RowId>() + vectors.dimensions() / 8);
        self.clusters.len() * (each + FULL * member)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clustered(directions: &[Direction]) -> Clusters {
        let (mut vectors, mut clusters) = (Vectors::default(), Clusters::new(directions[0].components().len()));
        for (row, direction) in (0..).zip(directions) {
            vectors.add(direction);
            clusters.add(row, &vectors);
        }
        clusters
    }

    #[test]
    fn a_quarter_of_the_rows_hold_most_of_the_nearest_in_any_order_of_arrival() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut noise = || Vec::from_iter((0..100).map(|_| random.f32() - 0.5));
        let themes = Vec::from_iter((0..60).map(|_| noise()));
        let mut about = |theme: usize| {
            let mut vector = noise();
            add_scaled(&mut vector, &themes[theme], 1.0);
            Direction::new(&vector)
        };
        // A theme that comes all at once has no cluster yet, and is scattered over others.
        let orders: [(fn(_) -> _, _); 2] = [(|row: usize| row % 60, 570), (|row| row / 100, 450)];
        for (theme_of, enough) in orders {
            let directions = Vec::from_iter((0..6000).map(|row| about(theme_of(row))));
            let (clusters, mut found) = (clustered(&directions), 0);
            for query in (0..60).map(&mut about) {
                let exact = best(10, directions.iter().zip(0..).map(|(it, row)| (query.cosine(it), row)));
                let near = clusters.near(&query, 1500, 150);
                found += exact.iter().filter(|(_, row)| near.iter().any(|it| it.1 == *row)).count();
            }
            assert!(found >= enough, "{found} of 600");
        }
    }

    #[test]
    fn identical_or_blank_vectors_still_split_and_none_is_lost() {
        for component in [1.0, 0.0] {
            let same = Direction::new(&[component; 20]);
            let clusters = clustered(&vec![same.clone(); 2000]);
            assert!(clusters.clusters.iter().all(|cluster| cluster.rows.len() < FULL));
            let mut all = Vec::from_iter(clusters.near(&same, usize::MAX, 2000).into_iter().map(|(_, row)| row));
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(0..2000));
        }
    }
}
