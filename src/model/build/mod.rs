//! The rules of unattended mode.

names! { Mode { Interactive = "interactive", Unattended = "unattended" } }
names! { Deliver { Pr = "pr", Merge = "merge", Branch = "branch" } }
names! { Profile { Auto = "auto", Standard = "standard", Verified = "verified", Designed = "designed" } }
names! { ReviewPolicy { Auto = "auto", Hetero = "hetero", Own = "self", Off = "off" } }
names! { Strategy { First = "first", Best = "best" } }
names! { Role { Build = "build", Fix = "fix", Review = "review", Design = "design" } }
