"""What every other part uses: errors, text, images and byte edits."""
