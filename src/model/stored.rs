//! Stored JSON is shared with other releases, older and newer, which may be running at this moment.
//! So a key keeps its name and its type, and a key that this release does not know is kept.

use serde::{Deserialize, Deserializer, Serializer};
use serde_json::Value;

use super::id::CycleId;

/// Reads the 0 that release 0.1.0 writes for "no cycle".
pub fn cycle_unless_zero<'de, D: Deserializer<'de>>(json: D) -> Result<Option<CycleId>, D::Error> {
    let number = i64::deserialize(json)?;
    Ok((number != 0).then_some(CycleId(number)))
}

/// Reads the "" that release 0.1.0 writes for "no text".
pub fn text_unless_empty<'de, D: Deserializer<'de>>(json: D) -> Result<Option<String>, D::Error> {
    let text = String::deserialize(json)?;
    Ok((!text.is_empty()).then_some(text))
}

/// Writes "no text" so that release 0.1.0 can read it.
pub fn empty_if_none<S: Serializer>(text: &Option<String>, json: S) -> Result<S::Ok, S::Error> {
    json.serialize_str(text.as_deref().unwrap_or_default())
}

/// Copies into `new` the keys of `stored` that we do not know. `understood` is `stored` as it comes
/// out after we have read it, so those are the keys that it lacks.
pub fn keep_unknown_keys(new: &mut Value, stored: &Value, understood: &Value) {
    match (new, stored, understood) {
        (Value::Object(new), Value::Object(stored), Value::Object(understood)) => {
            for (key, stored) in stored {
                match (new.get_mut(key), understood.get(key)) {
                    (Some(new), Some(understood)) => keep_unknown_keys(new, stored, understood),
                    (None, None) => {
                        new.insert(key.clone(), stored.clone());
                    }
                    (Some(_), None) | (None, Some(_)) => {}
                }
            }
        }
        (Value::Array(new), Value::Array(stored), Value::Array(understood)) => {
            for element in new {
                if let Some(place) = place_of(element, understood)
                    && let Some(stored) = stored.get(place)
                {
                    keep_unknown_keys(element, stored, &understood[place]);
                }
            }
        }
        _ => {}
    }
}

/// Where an element was in its list before it changed. The lists that we store hold pull requests
/// and dependencies, which these keys identify.
fn place_of(element: &Value, before: &[Value]) -> Option<usize> {
    const IDENTIFYING_KEYS: [&str; 3] = ["number", "repo_key", "reference"];
    if IDENTIFYING_KEYS.iter().all(|key| element[key].is_null()) {
        return before.iter().position(|other| other == element);
    }
    before.iter().position(|other| IDENTIFYING_KEYS.iter().all(|key| other[key] == element[key]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rewritten(mut new: Value, stored: Value, understood: Value) -> Value {
        keep_unknown_keys(&mut new, &stored, &understood);
        new
    }

    #[test]
    fn unknown_keys_survive_at_any_depth_and_known_ones_do_not() {
        let stored = json!({"a": 1, "gone": 2, "later": [3], "inner": {"b": 1, "later": 4}});
        let understood = json!({"a": 1, "gone": 2, "inner": {"b": 1}});
        assert_eq!(
            rewritten(json!({"a": 5, "inner": {"b": 6}}), stored, understood),
            json!({"a": 5, "inner": {"b": 6, "later": 4}, "later": [3]})
        );
    }

    #[test]
    fn they_go_with_the_value_that_held_them() {
        let stored = json!({"attempt": {"later": 1}});
        let new = json!({"attempt": null});
        assert_eq!(rewritten(new.clone(), stored, json!({"attempt": {}})), new);
    }

    #[test]
    fn in_a_list_they_follow_their_element() {
        let stored = json!([{"number": 1, "later": "a"}, {"number": 2, "later": "b"}]);
        let understood = json!([{"number": 1}, {"number": 2}]);
        assert_eq!(
            rewritten(json!([{"number": 2, "state": "merged"}, {"number": 3}]), stored, understood),
            json!([{"number": 2, "state": "merged", "later": "b"}, {"number": 3}])
        );
    }
}
