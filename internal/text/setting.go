package text

// Masked stands for a value that is not shown.
const Masked = mask

// IsTellingName reports whether a setting with this name, in capitals and with underscores, is taken to hold a credential.
func IsTellingName(name string) bool {
	assignment := "A_" + name + "=a"
	return Clean(assignment) != assignment
}
