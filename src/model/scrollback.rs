//! All that a terminal has shown, as plain lines. A line is given once it can change no more: when
//! it scrolls off the top, or the screen is cleared.
//!
//! `screen` has a whole emulator, but that keeps nothing which leaves by a scrolling region or the
//! alternate screen, and that is where agents put their history. The terminal's size was not
//! recorded, so lines do not wrap here, and the screen grows to any row that is addressed.

use unicode_width::UnicodeWidthChar;

use super::text;

const MOST_ROWS: usize = 500;
/// A longer line is broken, to bound the memory.
const MOST_COLUMNS: usize = 10_000;
const BACKSPACE: u8 = 8;
const TAB_STOP: usize = 8;
const ALTERNATE_SCREEN: [usize; 3] = [47, 1047, 1049];

#[derive(Clone)]
struct Cell {
    /// `None` for the right half of a wide one.
    letter: Option<char>,
    /// Accents, and the like, that take no column.
    marks: String,
}

const BLANK: Cell = Cell { letter: Some(' '), marks: String::new() };

#[derive(Default)]
struct Grid {
    rows: Vec<Vec<Cell>>,
    row: usize,
    column: usize,
    saved_cursor: (usize, usize),
    /// The first and the last of the rows that scroll, if those are not all.
    region: Option<(usize, usize)>,
    finished: String,
}

pub struct Scrollback {
    parser: vte::Parser,
    grid: Grid,
}

impl Scrollback {
    pub fn new(rows: usize) -> Scrollback {
        let grid = Grid { rows: vec![Vec::new(); rows.max(1)], ..Grid::default() };
        Scrollback { parser: vte::Parser::new(), grid }
    }

    /// Gives the lines that this output has finished.
    pub fn feed(&mut self, output: &[u8]) -> String {
        self.parser.advance(&mut self.grid, output);
        std::mem::take(&mut self.grid.finished)
    }

    /// Gives those that are still on the screen.
    pub fn finish(mut self) -> String {
        self.grid.clear();
        self.grid.finished
    }
}

fn words_of(row: &[Cell]) -> String {
    let mut words = String::new();
    for cell in row {
        words.extend(cell.letter);
        words += &cell.marks;
    }
    text::clean(words.trim_end())
}

impl Grid {
    fn region(&self) -> (usize, usize) {
        self.region.unwrap_or((0, self.rows.len() - 1))
    }

    fn go_to_row(&mut self, row: usize) {
        self.row = row.min(MOST_ROWS - 1);
        if self.row >= self.rows.len() {
            self.rows.resize(self.row + 1, Vec::new());
        }
    }

    /// Takes out the row `from`, and puts a blank one in at `to`. Gives the one that it took.
    fn shift(&mut self, from: usize, to: usize) -> Vec<Cell> {
        let row = self.rows.remove(from);
        self.rows.insert(to, Vec::new());
        row
    }

    fn scroll_up(&mut self) {
        let (top, bottom) = self.region();
        let row = self.shift(top, bottom);
        self.finished += &words_of(&row);
        self.finished.push('\n');
    }

    fn line_feed(&mut self) {
        if self.row == self.region().1 {
            self.scroll_up();
        } else {
            self.row = (self.row + 1).min(self.rows.len() - 1);
        }
    }

    fn clear(&mut self) {
        let mut shown = String::new();
        for row in &mut self.rows {
            shown += &words_of(&std::mem::take(row));
            shown.push('\n');
        }
        if !shown.trim().is_empty() {
            self.finished += shown.trim_end();
            self.finished.push('\n');
        }
    }

    fn blank_out(&mut self, from: usize, count: usize) {
        for cell in self.rows[self.row].iter_mut().skip(from).take(count) {
            *cell = BLANK;
        }
    }

    fn erase_in_line(&mut self, how: usize) {
        match how {
            0 => self.rows[self.row].truncate(self.column),
            1 => self.blank_out(0, self.column + 1),
            _ => self.rows[self.row].clear(),
        }
    }

    fn erase_in_screen(&mut self, how: usize) {
        match how {
            0 => {
                self.erase_in_line(0);
                self.rows[self.row + 1..].fill(Vec::new());
            }
            1 => {
                self.erase_in_line(1);
                self.rows[..self.row].fill(Vec::new());
            }
            2 => self.clear(),
            _ => {}
        }
    }

    fn set_region(&mut self, first: usize, last: usize) {
        self.go_to_row(last.saturating_sub(1));
        self.region = (first < last).then_some((first.saturating_sub(1).min(self.row), self.row));
        self.row = 0;
        self.column = 0;
    }

    /// The actions that move whole rows, each by one.
    fn move_rows(&mut self, action: char) {
        let (top, bottom) = self.region();
        let is_inside = (top..=bottom).contains(&self.row);
        match action {
            'S' => self.scroll_up(),
            'T' => drop(self.shift(bottom, top)),
            'L' if is_inside => drop(self.shift(bottom, self.row)),
            'M' if is_inside => drop(self.shift(self.row, bottom)),
            _ => {}
        }
    }
}

impl vte::Perform for Grid {
    fn print(&mut self, letter: char) {
        if self.column >= MOST_COLUMNS {
            self.column = 0;
            self.line_feed();
        }
        let width = letter.width().unwrap_or(0);
        let row = &mut self.rows[self.row];
        if row.len() < self.column + width {
            row.resize(self.column + width, BLANK);
        }
        if width == 0 {
            if let Some(cell) = row[..self.column].last_mut() {
                cell.marks.push(letter);
            }
            return;
        }
        row[self.column..self.column + width].fill(Cell { letter: None, ..BLANK });
        row[self.column].letter = Some(letter);
        self.column += width;
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => self.line_feed(),
            b'\r' => self.column = 0,
            b'\t' => self.column += TAB_STOP - self.column % TAB_STOP,
            BACKSPACE => self.column = self.column.saturating_sub(1),
            _ => {}
        }
    }

    fn esc_dispatch(&mut self, prefix: &[u8], _: bool, action: u8) {
        match (prefix, action) {
            ([], b'7') => self.saved_cursor = (self.row, self.column),
            ([], b'8') => (self.row, self.column) = self.saved_cursor,
            ([], b'M') if self.row == self.region().0 => self.move_rows('T'),
            ([], b'M') => self.row = self.row.saturating_sub(1),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &vte::Params, prefix: &[u8], _: bool, action: char) {
        let mut numbers = params.iter().map(|param| param.first().copied().unwrap_or(0).into());
        let first: usize = numbers.next().unwrap_or(0);
        let second: usize = numbers.next().unwrap_or(0);
        let count = first.max(1);
        if !prefix.is_empty() {
            if prefix == b"?" && matches!(action, 'h' | 'l') && ALTERNATE_SCREEN.contains(&first) {
                self.clear();
                self.row = 0;
            }
            return;
        }
        match action {
            'A' | 'F' => self.row = self.row.saturating_sub(count),
            'B' | 'E' => self.row = (self.row + count).min(self.rows.len() - 1),
            'C' => self.column += count,
            'D' => self.column = self.column.saturating_sub(count),
            'G' => self.column = count - 1,
            'H' | 'f' | 'd' => self.go_to_row(count - 1),
            'J' => self.erase_in_screen(first),
            'K' => self.erase_in_line(first),
            'X' => self.blank_out(self.column, count),
            'r' => self.set_region(count, second),
            'S' | 'T' | 'L' | 'M' => {
                for _ in 0..count.min(self.rows.len()) {
                    self.move_rows(action);
                }
            }
            _ => {}
        }
        match action {
            'E' | 'F' => self.column = 0,
            'H' | 'f' => self.column = second.saturating_sub(1),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(output: &str) -> String {
        let mut scrollback = Scrollback::new(3);
        scrollback.feed(output.as_bytes()) + &scrollback.finish()
    }

    #[test]
    fn it_reads_as_the_screen_did() {
        for (output, shown) in [
            ("one cat here\x1b[1Gtwo\x1b[9Ggone\r\n}\r\n", "two cat gone\n}\n"),
            ("1\r\n2\r\n3\r\n4\r\nthinking\x1b[2K\x1b[A\rfour", "1\n2\n3\nfour\n"),
            ("old\x1b[2J\x1b[Hnew", "old\nnew\n"),
            ("\x1b[3;1Hprompt\x1b[1;2r\x1b[2;1Ha\r\nb\r\nc\x1b[r", "\na\nb\nc\nprompt\n"),
            ("\x1b[?1049hinside\x1b[?1049l\routside", "inside\noutside\n"),
            ("修a e\u{301}\x1b[3Gb", "修b e\u{301}\n"),
        ] {
            assert_eq!(read(output), shown, "{output:?}");
        }
    }

    #[test]
    fn no_sequence_of_actions_breaks_it() {
        let mut random = fastrand::Rng::with_seed(15);
        let mut scrollback = Scrollback::new(3);
        for _ in 0..20_000 {
            let mut number = || [0, 1, 2, 5, 600, 65_535][random.usize(..6)];
            let numbers = format!("{};{}", number(), number());
            let action = char::from(random.choice(*b"ABCDEFGHJKLMSTXdr").unwrap());
            let plain = ["a", "修", "\u{301}", "\n", "\t", "\x08", "\x1bM", "\x1b7", "\x1b8"];
            let output = format!("\x1b[{numbers}{action}{}", plain[random.usize(..plain.len())]);
            let finished = scrollback.feed(output.as_bytes());
            assert!(finished.lines().all(|line| line.len() < 5 * MOST_COLUMNS));
        }
    }
}
