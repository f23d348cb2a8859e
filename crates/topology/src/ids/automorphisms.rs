//! The automorphisms of a small graph, as the orbits of a stabilizer chain.

use itertools::Itertools;
use stabcheck_source::Diagnostic;

use crate::meter::BudgetMeter;

/// A graph as a square matrix of labels. Two ordered pairs of vertices have the same label if they
/// have the same arcs and attributes. The diagonal has the labels of the vertices.
pub(super) struct LabelMatrix {
    rows: Vec<Vec<usize>>,
    /// Equal for two vertices whose rows have the same labels in any order.
    colours: Vec<usize>,
    /// Equal for two vertices whose transposition is an automorphism.
    twin_classes: Vec<usize>,
}

impl LabelMatrix {
    pub fn new(rows: Vec<Vec<usize>>) -> Self {
        let size = rows.len();
        let classify_vertices = |are_equivalent: &dyn Fn(usize, usize) -> bool| {
            (0..size).map(|v| (0..v).find(|&u| are_equivalent(u, v)).unwrap_or(v)).collect_vec()
        };
        let sorted_rows = rows.iter().map(|row| row.iter().sorted().collect_vec()).collect_vec();
        let colours = classify_vertices(&|u, v| sorted_rows[u] == sorted_rows[v]);
        let twin_classes = classify_vertices(&|u, v| {
            let mut others = (0..size).filter(|&w| w != u && w != v);
            (rows[u][u], rows[u][v]) == (rows[v][v], rows[v][u])
                && others.all(|w| (rows[u][w], rows[w][u]) == (rows[v][w], rows[w][v]))
        });
        Self { rows, colours, twin_classes }
    }

    /// Returns the images of `vertex` under the automorphisms that fix every smaller vertex.
    pub fn compute_orbit(
        &self,
        vertex: usize,
        meter: &mut BudgetMeter,
    ) -> Result<Vec<usize>, Diagnostic> {
        let mut orbit = Vec::new();
        for image in vertex..self.rows.len() {
            if self.twin_classes[image] == self.twin_classes[vertex]
                || self.extend_automorphism(&mut (0..vertex).collect(), image, meter)?
            {
                orbit.push(image);
            }
        }
        Ok(orbit)
    }

    /// Whether an automorphism maps the first vertices to `images`, and the next one to `image`.
    /// `images` is restored if there is none.
    fn extend_automorphism(
        &self,
        images: &mut Vec<usize>,
        image: usize,
        meter: &mut BudgetMeter,
    ) -> Result<bool, Diagnostic> {
        meter.count_steps(1)?;
        let (rows, vertex) = (&self.rows, images.len());
        let preserves_labels = |(u, &u_image): (usize, &usize)| {
            (rows[u][vertex], rows[vertex][u]) == (rows[u_image][image], rows[image][u_image])
        };
        if self.colours[vertex] != self.colours[image]
            || rows[vertex][vertex] != rows[image][image]
            || !images.iter().enumerate().all(preserves_labels)
        {
            return Ok(false);
        }
        images.push(image);
        if images.len() == rows.len() {
            return Ok(true);
        }
        // Unused twins are interchangeable, so one of each class suffices.
        let unused = (0..rows.len()).filter(|candidate| !images.contains(candidate));
        for candidate in unused.unique_by(|&candidate| self.twin_classes[candidate]).collect_vec() {
            if self.extend_automorphism(images, candidate, meter)? {
                return Ok(true);
            }
        }
        images.pop();
        Ok(false)
    }
}
